UNWIND $stays AS stay
MATCH (p:Patient)-[:HAD_STAY]->(s:Stay {id: $prefix + stay})
WHERE s.withdrawn IS NULL
RETURN stay, p.source_id AS patient, s.admitted_at.epochMillis AS admitted_at,
       head([(s)-[:OUTCOME]->(o) | o.id]) AS outcome, s.ended_at.epochMillis AS ended_at
