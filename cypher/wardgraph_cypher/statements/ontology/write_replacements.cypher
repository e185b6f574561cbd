UNWIND $rows AS row
MATCH (old:Term {id: row[0]})
MATCH (new:Term {id: row[1]})
CREATE (old)-[:REPLACED_BY]->(new)
