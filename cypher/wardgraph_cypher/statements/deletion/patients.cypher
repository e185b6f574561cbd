MATCH (p:Patient {dataset: $dataset})
RETURN p.id AS id
