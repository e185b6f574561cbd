UNWIND $rows AS row
MERGE (c:Comorbidity {id: row.id})
SET c += row
