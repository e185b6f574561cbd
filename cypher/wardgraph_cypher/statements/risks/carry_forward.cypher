// A stay whose score is fixed gets a copy of its risks whenever its critical features change. The caller holds the locks.
UNWIND $rows AS row
MATCH (s:Stay {id: row.stay})
UNWIND $horizons AS horizon
WITH s, horizon, row.critical AS critical, datetime({epochMillis: row.as_of}) AS as_of
CALL (s, horizon, as_of) {
  MATCH (old:Risk {stay: s.id, model: $model, horizon: horizon}) WHERE old.as_of <= as_of
  RETURN old ORDER BY old.stay DESC, old.model DESC, old.horizon DESC, old.as_of DESC LIMIT 1
}
WITH s, old, critical, as_of
WHERE old.as_of < as_of AND coalesce(old.critical, []) <> critical
MATCH (old)-[scored:SCORED_BY]->(m)
CREATE (s)-[:HAS_RISK]->(r:Risk)-[:SCORED_BY {evidence: scored.evidence}]->(m)
SET r = old {
  .*, as_of: as_of, critical: critical, run: $run, carried_from: coalesce(old.carried_from, old.as_of),
  data_age: old.data_age + (as_of.epochMillis - old.as_of.epochMillis) / 3600000.0
}
WITH old, r
CALL (old, r) {
  MATCH (old)-[driver:DRIVEN_BY]->(feature)
  CREATE (r)-[:DRIVEN_BY {contribution: driver.contribution}]->(feature)
}
RETURN count(*) AS created
