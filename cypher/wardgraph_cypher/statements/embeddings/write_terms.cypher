UNWIND $rows AS row
MATCH (t:Term {id: row[0]})
MERGE (t)-[:HAS_VECTOR]->(v:Vector {embedding: $id})
SET v.values = row[1]
