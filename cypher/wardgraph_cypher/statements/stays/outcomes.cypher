UNWIND $stays AS id
MATCH (s:Stay {id: id})-[:OUTCOME]->(o)
RETURN id AS head, 'Stay' AS head_type, 'OUTCOME' AS relation, o.id AS tail, 'Outcome' AS tail_type
