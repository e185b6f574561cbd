// The caller holds the stays' locks. A risk that exists is left exactly as it is. A time's horizons commit together.
// A row is a `RiskRow` of wardgraph/risk_rows.py. The evidence of all the horizons is stored once, with the first, on a
// relationship that no library query returns.
MATCH (m:Model {id: $model})
WITH m, [id IN m.features | head(COLLECT { MATCH (f:Feature {id: id}) RETURN f })] AS features
UNWIND $rows AS row
WITH m, features, row, row.scores AS scores, datetime({epochMillis: row.as_of}) AS as_of
WHERE NOT EXISTS { (:Risk {stay: row.stay, model: $model, horizon: $horizons[0], as_of: as_of}) }
MATCH (s:Stay {id: row.stay})
// Most risks have no critical value, and so store no lists of values and times.
WITH m, features, row, scores, as_of, s, CASE WHEN size(row.critical) > 0 THEN row.critical END AS measured
UNWIND range(0, size($horizons) - 1) AS i
CREATE (s)-[:HAS_RISK]->(r:Risk {
  stay: row.stay, model: $model, horizon: $horizons[i], as_of: as_of, probability: scores.probabilities[i],
  reason: row.reason, warning: scores.warning,
  critical: [own IN row.critical | own.feature], critical_values: [own IN measured | own.value],
  critical_measured_at: [own IN measured | datetime({epochMillis: own.measured_at})],
  carried_from: CASE WHEN row.carried_from IS NOT NULL THEN datetime({epochMillis: row.carried_from}) END,
  expires_at: CASE WHEN scores.expires_at IS NOT NULL THEN datetime({epochMillis: scores.expires_at}) END,
  trained_on: row.trained_on, data_age: row.data_age, simulated: $simulated, run: $run, hpo_release: m.hpo_release
})-[:SCORED_BY {evidence: CASE i WHEN 0 THEN scores.evidence END}]->(m)
WITH r, features, coalesce(scores.drivers[i], []) AS drivers, scores.contributions[i] AS contributions
CALL (r, features, drivers, contributions) {
  UNWIND range(0, size(drivers) - 1) AS rank
  WITH features[drivers[rank]] AS feature, contributions[rank] AS contribution
  WHERE contribution <> 0
  CREATE (r)-[:DRIVEN_BY {contribution: contribution}]->(feature)
}
RETURN count(*) AS created
