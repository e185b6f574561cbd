UNWIND $rows AS row
MERGE (p:Patient {id: $prefix + row.patient})
ON CREATE SET p.dataset = $dataset, p.source_id = row.patient
MERGE (s:Stay {id: $prefix + row.stay})
WITH p, s, row
// A stay that a repair has withdrawn starts again as a new one does.
CALL (p, s, row) {
  WITH s WHERE s.admitted_at IS NULL OR s.withdrawn
  CALL (s) { MATCH ()-[former:HAD_STAY]->(s) DELETE former }
  CREATE (p)-[:HAD_STAY]->(s)
  REMOVE s.withdrawn, s.ended_at
  SET s:Open, s.dataset = $dataset, s.source_id = row.stay, s.patient = p.id,
      s.simulated = $simulated, s.admitted_at = datetime({epochMillis: row.admitted_at}),
      // Only a stay that is an exception in its dataset has this property.
      s.icu_recorded = nullIf(row.icu_recorded, true)
}
// A file that was loaded before must not undo the corrections that came after it.
WITH s, row, CASE WHEN $repeat THEN properties(s) ELSE {} END AS kept
SET s += row.statics, s += kept
FOREACH (visit IN row.visits |
  MERGE (u:Unit {id: visit.unit})
  MERGE (s)-[r:IN_UNIT {start: datetime({epochMillis: visit.entered_at}), visit: visit.id}]->(u)
  SET r.end = CASE WHEN visit.left_at IS NULL THEN r.end ELSE datetime({epochMillis: visit.left_at}) END,
      r.bed = coalesce(visit.bed, r.bed)
)
WITH s, row
WHERE row.closes
SET s.ended_at = CASE WHEN row.ended_at IS NOT NULL THEN datetime({epochMillis: row.ended_at}) END
REMOVE s:Open
WITH s, row
CALL (s, row) {
  MATCH (o:Outcome {id: row.outcome})
  MERGE (s)-[r:OUTCOME]->(o)
  SET r.at = s.ended_at
}
// What was waiting for the end of the stay.
CALL (s) {
  MATCH (s)-[episode:HAS_PHENOTYPE WHERE episode.end IS NULL]->()
  SET episode.end = coalesce(s.ended_at, datetime({epochMillis: head(COLLECT {
    MATCH (s)-[:MEASURED]->(x {feature: episode.feature}) UNWIND x.times AS time RETURN max(time)
  })}))
}
CALL (s) {
  MATCH (s)-[code:DIAGNOSED WHERE code.known_at IS NULL]->()
  SET code.known_at = s.ended_at
}
