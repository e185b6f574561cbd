UNWIND $ids AS id
MATCH (p:Patient)-[:HAD_STAY]->(s:Stay {id: id})-[:HAS_RISK]->(r)
WHERE $model IS NULL OR r.model = $model
WITH p, s, r ORDER BY s.id, r.model, r.as_of, r.horizon
RETURN s.id AS stay, s.source_id AS source_id, p.source_id AS patient, r.model AS model,
       toString(r.horizon) AS horizon, r.as_of.epochMillis AS as_of, r.probability AS probability, r.reason AS reason,
       r.data_age AS data_age, r.run AS run, r.trained_on AS trained_on, r.simulated AS simulated
