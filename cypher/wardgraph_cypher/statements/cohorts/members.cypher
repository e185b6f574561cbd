MATCH (:Cohort {id: $id})<-[r:IN_COHORT]-(s)<-[:HAD_STAY]-(p)
RETURN s.id AS stay, s.source_id AS source_id, p.source_id AS patient, r.start.epochMillis AS start,
       r.end.epochMillis AS end, head([(s)-[:OUTCOME]->(o) | o.id]) AS outcome, s.simulated AS simulated
ORDER BY stay
