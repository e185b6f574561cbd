MATCH (c:Cohort)
RETURN c.id AS id, c.name AS name, c.dataset AS dataset, c.cypher AS cypher, c.flow AS flow
ORDER BY id
