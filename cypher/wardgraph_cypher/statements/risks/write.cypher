// The caller holds the stays' locks. A risk that exists is left exactly as it is. A time's horizons commit together.
// A row is stay, time, reason, trained on, data age, and for each horizon [probability, [feature, contribution]...].
MATCH (m:Model {id: $model})
WITH m, [id IN m.features | head(COLLECT { MATCH (f:Feature {id: id}) RETURN f })] AS features
UNWIND $rows AS row
WITH m, features, row, datetime({epochMillis: row[1]}) AS as_of
WHERE NOT EXISTS { (:Risk {stay: row[0], model: $model, horizon: $horizons[0], as_of: as_of}) }
MATCH (s:Stay {id: row[0]})
UNWIND range(0, size($horizons) - 1) AS i
CREATE (s)-[:HAS_RISK]->(r:Risk {
  stay: row[0], model: $model, horizon: $horizons[i], as_of: as_of, probability: row[5][i][0], reason: row[2],
  trained_on: row[3], data_age: row[4], simulated: $simulated, run: $run, hpo_release: m.hpo_release
})-[:SCORED_BY]->(m)
WITH r, features, row[5][i][1..] AS drivers
CALL (r, features, drivers) {
  UNWIND drivers AS driver
  WITH driver, features[driver[0]] AS feature
  CREATE (r)-[:DRIVEN_BY {contribution: driver[1]}]->(feature)
}
RETURN count(*) AS created
