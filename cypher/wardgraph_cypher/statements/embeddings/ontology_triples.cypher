MATCH (t:Term {obsolete: false})
RETURN t.id AS head, 'Term' AS head_type, 'IS_A' AS relation, [(t)-[:IS_A]->(p) | p.id] AS tail, 'Term' AS tail_type
UNION ALL
MATCH (d:Disease)
RETURN d.id AS head, 'Disease' AS head_type, 'ANNOTATED_WITH' AS relation,
       [(d)-[:ANNOTATED_WITH]->(t {obsolete: false}) | t.id] AS tail, 'Term' AS tail_type
