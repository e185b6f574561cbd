MATCH (m:Model {id: $name})-[:HAS_WEIGHTS]->(w)
RETURN m.id AS name, m.kind AS kind, m.dataset AS dataset, m.cohort AS cohort, m.simulated AS simulated,
       w.format AS format, w.task AS task, w.roles AS roles, w.profile AS profile, w.content AS content,
       m.population AS population
