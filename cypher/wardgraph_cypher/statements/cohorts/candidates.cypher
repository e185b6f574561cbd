MATCH (s:Stay {dataset: $dataset})
RETURN s.id AS id, s.patient AS patient, 'death' IN [(s)-[:OUTCOME]->(o) | o.id] AS died
ORDER BY id
