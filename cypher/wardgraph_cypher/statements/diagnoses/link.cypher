// A code with no time is assigned at discharge, so it is known only once its stay has ended.
UNWIND $rows AS row
MATCH (s:Stay {id: $prefix + row.stay})
MATCH (d:Diagnosis {id: row.code})
MERGE (s)-[r:DIAGNOSED]->(d)
WITH r, CASE WHEN row.known_at IS NULL THEN s.ended_at ELSE datetime({epochMillis: row.known_at}) END AS known_at
WHERE r.known_at IS NULL OR known_at < r.known_at
SET r.known_at = known_at
