MATCH (t:Term)
RETURN t.id AS id, t.name AS name, t.obsolete AS obsolete, head([(t)-[:REPLACED_BY]->(new) | new.id]) AS replacement
