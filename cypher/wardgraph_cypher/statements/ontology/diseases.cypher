MATCH (d:Disease)
RETURN d.id AS id
