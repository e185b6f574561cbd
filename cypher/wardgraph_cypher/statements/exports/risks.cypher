// A row a stay, since the driver's cost is per record. Each risk is a list in the order of the export's columns.
UNWIND $ids AS id
MATCH (p)-[:HAD_STAY]->(s:Stay {id: id})
WITH s, [s.id, s.source_id, p.source_id] AS stay
RETURN COLLECT {
  MATCH (s)-[:HAS_RISK]->(r) WHERE $model IS NULL OR r.model = $model
  RETURN stay + [r.model, toString(r.horizon), r.as_of.epochMillis, r.probability, r.reason, r.data_age, r.run,
                 r.trained_on, r.simulated, r.critical, r.warning, r.carried_from.epochMillis]
  ORDER BY r.model, r.as_of, r.horizon
} AS risks
