UNWIND $rows AS row
MATCH (s:Stay {id: row.stay})
MATCH (f:Feature {id: row.feature})
CREATE (s)-[:MEASURED]->(x:Series)-[:OF_FEATURE]->(f)
SET x = row
