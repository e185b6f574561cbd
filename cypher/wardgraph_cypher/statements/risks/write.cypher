// The caller holds the stays' locks. A risk that exists is left exactly as it is.
MATCH (m:Model {id: $model})
UNWIND $rows AS row
MATCH (s:Stay {id: row.stay})
UNWIND range(0, size($horizons) - 1) AS i
WITH m, s, row, $horizons[i] AS horizon, row.probabilities[i] AS probability,
     datetime({epochMillis: row.as_of}) AS as_of
WHERE NOT EXISTS { (:Risk {stay: row.stay, model: $model, horizon: horizon, as_of: as_of}) }
CREATE (s)-[:HAS_RISK]->(:Risk {
  stay: row.stay, model: $model, horizon: horizon, as_of: as_of, probability: probability, reason: row.reason,
  trained_on: row.trained_on, simulated: $simulated
})-[:SCORED_BY]->(m)
RETURN count(*) AS created
