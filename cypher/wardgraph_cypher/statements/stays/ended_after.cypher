MATCH (s:Stay {dataset: $dataset})
WHERE s.ended_at > datetime({epochMillis: $at}) AND s.admitted_at <= datetime({epochMillis: $at})
RETURN s.id AS id
