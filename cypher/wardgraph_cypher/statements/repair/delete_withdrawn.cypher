// A stay that no file gives any more is deleted, unless it holds risks: those are a record of what a ward was told.
UNWIND $ids AS id
MATCH (s:Stay {id: id, withdrawn: true})
WITH s, EXISTS { (s)-[:HAS_RISK]->() } AS has_risks
CALL (s) { MATCH (s)-[:HAS_VECTOR]->(vector) DETACH DELETE vector }
CALL (s, has_risks) { WITH s WHERE NOT has_risks DETACH DELETE s }
RETURN count(CASE WHEN has_risks THEN 1 END) AS kept
