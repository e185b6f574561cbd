UNWIND $patients AS patient
MATCH (:Patient {id: $prefix + patient})-[:HAD_STAY]->(s:Stay)
RETURN s.source_id AS stay
