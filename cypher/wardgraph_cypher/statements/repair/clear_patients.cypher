// Comorbidities pass from one of a patient's stays to another, so they are derived again for them all.
UNWIND $patients AS patient
MATCH (p:Patient {id: $prefix + patient})
CALL (p) { MATCH (p)-[:HAD_STAY]->()-[link:HAS_COMORBIDITY]->() DELETE link }
CALL (p) { MATCH (p)-[:HAD_STAY]->(s) REMOVE s.charlson, s.charlson_on_admission }
WITH p WHERE NOT (p)-[:HAD_STAY]->()
CALL (p) { MATCH (p)-[:HAS_VECTOR]->(vector) DETACH DELETE vector }
DETACH DELETE p
