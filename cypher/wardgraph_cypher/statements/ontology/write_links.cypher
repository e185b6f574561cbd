UNWIND $rows AS row
MATCH (child:Term {id: row[0]})
UNWIND row[1] AS id
MATCH (parent:Term {id: id})
CREATE (child)-[:IS_A]->(parent)
