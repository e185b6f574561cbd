UNWIND $rows AS row
MERGE (d:Disease {id: row[0]})
SET d.name = row[1]
WITH d, row
CALL (d) { MATCH (d)-[old:ANNOTATED_WITH]->() DELETE old }
UNWIND row[2] AS id
MATCH (t:Term {id: id})
CREATE (d)-[:ANNOTATED_WITH]->(t)
