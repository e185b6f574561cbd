MATCH (m:Model)
RETURN m.id AS model, m.kind AS kind, m.task AS task, m.dataset AS dataset, m.simulated AS simulated,
       m.created_at AS created_at
ORDER BY created_at
