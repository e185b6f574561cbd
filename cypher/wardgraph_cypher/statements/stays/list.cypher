MATCH (s:Stay {dataset: $dataset})
RETURN s.id AS id
ORDER BY id
