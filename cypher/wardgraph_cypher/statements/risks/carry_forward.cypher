// A stay whose score is fixed gets a copy of its risks whenever its critical values change. The caller holds the locks.
// A row is a `_Check` of wardgraph/ward/risks.py. Where the stored risk has another reason than the row, or only one of
// them has a reason, nothing is copied: the stay is returned as `outdated`, and the caller writes new risks for it.
UNWIND $rows AS row
MATCH (s:Stay {id: row.stay})
UNWIND $horizons AS horizon
WITH s, horizon, row, datetime({epochMillis: row.as_of}) AS as_of
CALL (s, horizon, as_of) {
  MATCH (old:Risk {stay: s.id, model: $model, horizon: horizon}) WHERE old.as_of <= as_of
  RETURN old ORDER BY old.stay DESC, old.model DESC, old.horizon DESC, old.as_of DESC LIMIT 1
}
WITH s, old, as_of, coalesce(old.reason, '') <> coalesce(row.reason, '') AS is_outdated,
     [own IN row.critical | own.feature] AS critical,
     [own IN row.critical | own.value] AS values,
     [own IN row.critical | datetime({epochMillis: own.measured_at})] AS measured_at
WHERE old.as_of < as_of AND (
  is_outdated
  OR coalesce(old.critical, []) <> critical
  OR coalesce(old.critical_values, []) <> values
  OR coalesce(old.critical_measured_at, []) <> measured_at
)
CALL (s, old, as_of, is_outdated, critical, values, measured_at) {
  MATCH (old)-[scored:SCORED_BY]->(m) WHERE NOT is_outdated
  CREATE (s)-[:HAS_RISK]->(r:Risk)-[:SCORED_BY {evidence: scored.evidence}]->(m)
  SET r = old {
    .*, as_of: as_of, run: $run, carried_from: coalesce(old.carried_from, old.as_of), critical: critical,
    critical_values: CASE WHEN size(critical) > 0 THEN values END,
    critical_measured_at: CASE WHEN size(critical) > 0 THEN measured_at END,
    data_age: old.data_age + (as_of.epochMillis - old.as_of.epochMillis) / 3600000.0
  }
  WITH old, r
  MATCH (old)-[driver:DRIVEN_BY]->(feature)
  CREATE (r)-[:DRIVEN_BY {contribution: driver.contribution}]->(feature)
}
RETURN count(CASE WHEN NOT is_outdated THEN 1 END) AS created,
       collect(DISTINCT CASE WHEN is_outdated THEN s.id END) AS outdated
