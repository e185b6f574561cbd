UNWIND $rows AS row
MERGE (d:Diagnosis {id: row.system + '/' + row.code})
SET d.system = row.system, d.code = row.code
WITH d, row
UNWIND row.comorbidities AS id
MATCH (c:Comorbidity {id: id})
MERGE (d)-[:COUNTS_AS]->(c)
