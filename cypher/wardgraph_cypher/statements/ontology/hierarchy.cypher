MATCH (t:Term {obsolete: false})
RETURN t.id AS id, t.name AS name, [(t)-[:IS_A]->(parent) | parent.id] AS parents
ORDER BY id
