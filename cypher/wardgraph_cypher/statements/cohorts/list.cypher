MATCH (c:Cohort)
RETURN c.id AS id, c.name AS name, c.dataset AS dataset, c.cypher AS cypher, c.flow AS flow, c.error AS error
ORDER BY id
