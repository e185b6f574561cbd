// A model of format 1 has no roster, and so no values.
MATCH (m:Model {dataset: $dataset})-[:HAS_WEIGHTS]->(w)
WHERE w.format > 1
SET w._lock = true REMOVE w._lock
RETURN m.id AS model, w.roles AS roster
