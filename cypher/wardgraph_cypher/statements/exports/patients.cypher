UNWIND $ids AS id
MATCH (p:Patient)-[:HAD_STAY]->(:Stay {id: id})
RETURN p.source_id AS patient, collect(id) AS stays
ORDER BY patient
