MATCH (m:Model)
RETURN m.id AS model, m.dataset AS dataset
ORDER BY m.created_at
