UNWIND $ids AS id
MATCH (s:Stay {id: id})
WHERE (s)-[:HAS_RISK]->()
SET s.repaired = true
