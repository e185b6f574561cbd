UNWIND $rows AS row
MERGE (t:Term {id: row.id})
SET t += row
