MATCH (s:Stay {dataset: $dataset})
WHERE s.withdrawn IS NULL
RETURN s.id AS id
ORDER BY id
