// With a time, only what was known by then, and so no outcome.
UNWIND $stays AS id
MATCH (s:Stay {id: id})
WITH s, CASE WHEN $at IS NOT NULL THEN datetime({epochMillis: $at}) END AS at
UNWIND [
  ['HAS_PHENOTYPE', 'Term', COLLECT { MATCH (s)-[r:HAS_PHENOTYPE]->(t) WHERE at IS NULL OR r.known_at <= at RETURN DISTINCT t.id }],
  ['HAS_COMORBIDITY', 'Comorbidity', [(s)-[r:HAS_COMORBIDITY]->(c) WHERE at IS NULL OR r.known_at <= at | c.id]],
  ['OUTCOME', 'Outcome', [(s)-[:OUTCOME]->(o) WHERE at IS NULL | o.id]]
] AS links
RETURN s.id AS head, 'Stay' AS head_type, links[0] AS relation, links[2] AS tail, links[1] AS tail_type
UNION ALL
MATCH (:Feature)-[:INDICATES]->()-[:IS_A*0..]->(t)
WITH DISTINCT t
RETURN t.id AS head, 'Term' AS head_type, 'IS_A' AS relation, [(t)-[:IS_A]->(p) | p.id] AS tail, 'Term' AS tail_type
