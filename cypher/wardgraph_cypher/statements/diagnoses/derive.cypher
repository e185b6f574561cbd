// A stay has the comorbidities of its own codes, and of those known from other stays by its admission.
// Where times are relative, a patient's stays are in no order, so each has only its own.
MATCH (dataset:Dataset {id: $dataset})
UNWIND $patients AS patient
MATCH (p:Patient {id: $prefix + patient})
WHERE EXISTS { (p)-[:HAD_STAY]->()-[:DIAGNOSED]->() }
MATCH (p)-[:HAD_STAY]->(s)
CALL (dataset, p, s) {
  MATCH (p)-[:HAD_STAY]->(coded)-[r:DIAGNOSED]->()-[:COUNTS_AS]->(c)
  WHERE coded = s OR (NOT dataset.relative AND r.known_at <= s.admitted_at)
  WITH c, min(r.known_at) AS known_at
  MERGE (s)-[link:HAS_COMORBIDITY]->(c)
  SET link.known_at = known_at
  RETURN collect(c.id) AS all, collect(CASE WHEN known_at <= s.admitted_at THEN c.id END) AS on_admission
}
RETURN s.id AS id, all, on_admission
