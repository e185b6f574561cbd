UNWIND $rows AS row
MERGE (p:Patient {id: $prefix + row.patient})
ON CREATE SET p.dataset = $dataset, p.source_id = row.patient
MERGE (s:Stay {id: $prefix + row.stay})
ON CREATE SET s:Open, s.dataset = $dataset, s.source_id = row.stay, s.patient = p.id,
              s.simulated = $simulated, s.admitted_at = datetime({epochMillis: row.admitted_at})
MERGE (p)-[:HAD_STAY]->(s)
SET s += row.statics
WITH s, row
CALL (s, row) {
  MATCH (o:Outcome {id: row.outcome})
  WHERE s:Open
  SET s.ended_at = CASE WHEN row.ended_at IS NOT NULL THEN datetime({epochMillis: row.ended_at}) END
  CREATE (s)-[:OUTCOME {at: s.ended_at}]->(o)
  REMOVE s:Open
}
UNWIND row.units AS visit
MERGE (u:Unit {id: visit[0]})
MERGE (s)-[r:IN_UNIT {start: datetime({epochMillis: toInteger(visit[1])})}]->(u)
SET r.end = CASE WHEN visit[2] IS NULL THEN r.end ELSE datetime({epochMillis: toInteger(visit[2])}) END
