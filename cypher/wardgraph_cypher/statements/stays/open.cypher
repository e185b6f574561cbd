MATCH (s:Open {dataset: $dataset})
WHERE s.admitted_at <= datetime({epochMillis: $at})
RETURN s.id AS id
ORDER BY id
