UNWIND $rows AS id
MATCH (d:Disease {id: id})
DETACH DELETE d
