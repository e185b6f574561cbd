UNWIND $rows AS row
MERGE (v:Vector {embedding: $id, type: $type, key: row[0]})
SET v:$($labels), v.share = row[2]
WITH v, row
CALL db.create.setNodeVectorProperty(v, 'values', row[1])
CALL (row) {
  WITH row WHERE $type = 'Term' OR $untyped MATCH (n:Term {id: row[0]}) RETURN n
  UNION ALL WITH row WHERE $type = 'Disease' OR $untyped MATCH (n:Disease {id: row[0]}) RETURN n
  UNION ALL WITH row WHERE $type = 'Stay' OR $untyped MATCH (n:Stay {id: row[0]}) RETURN n
  UNION ALL WITH row WHERE $type = 'Patient' OR $untyped MATCH (n:Patient {id: row[0]}) RETURN n
  UNION ALL WITH row WHERE $type = 'Comorbidity' MATCH (n:Comorbidity {id: row[0]}) RETURN n
  UNION ALL WITH row WHERE $type = 'Outcome' MATCH (n:Outcome {id: row[0]}) RETURN n
}
MERGE (n)-[:HAS_VECTOR]->(v)
