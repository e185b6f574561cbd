// Who is this, and how did the stay end?
// $stay: stay The stay, as dataset/source id
MATCH (s:Stay {id: $stay})
RETURN s.id AS stay, s.patient AS patient, s.age AS age, s.sex AS sex, s.admitted_at AS admitted_at,
       s.ended_at AS ended_at,
       coalesce(head([(s)-[:OUTCOME]->(o) | o.id]), CASE WHEN s:Open THEN 'open' ELSE 'unknown' END) AS status,
       COLLECT { MATCH (s)-[visit:IN_UNIT]->(u) RETURN u.id ORDER BY visit.start } AS units,
       COLLECT { MATCH (s)-[:HAS_COMORBIDITY]->(c) RETURN c.name ORDER BY c.name } AS comorbidities,
       s.charlson AS charlson, s.simulated AS simulated
LIMIT 1
