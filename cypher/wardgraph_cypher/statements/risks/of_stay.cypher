MATCH (m:Model {id: $model})
UNWIND m.horizons AS horizon
WITH horizon, reverse(COLLECT {
  MATCH (r:Risk {stay: $stay, model: $model, horizon: horizon}) WHERE r.as_of IS NOT NULL
  RETURN [r.as_of.epochMillis, r.probability, r.reason] ORDER BY r.as_of DESC LIMIT 5000
}) AS points
RETURN horizon, points
