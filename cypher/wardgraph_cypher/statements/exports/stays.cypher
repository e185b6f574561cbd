UNWIND $ids AS id
MATCH (p:Patient)-[:HAD_STAY]->(s:Stay {id: id})
RETURN id, s.source_id AS stay, p.source_id AS patient, s:Open AS is_open
ORDER BY patient, s.admitted_at, stay
