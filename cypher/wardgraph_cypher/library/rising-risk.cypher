// Whose risk rose most? Open stays, against their last score from some hours before their latest.
// $dataset: dataset The dataset
// $hours: integer=12 How far back to look
// $model: model? By default the dataset's promoted model, or else the first that scored it
// $horizon: horizon? Hours, or 'hospital'; by default the model's shortest
// $limit: integer=20 How many rows
MATCH (d:Dataset {id: $dataset})
MATCH (m:Model {id: coalesce($model, d.model, d.scored_by)})
MATCH (s:Open {dataset: $dataset})-[:LATEST_RISK]->(r)
WHERE r.model = m.id AND r.horizon = coalesce($horizon, m.horizons[0]) AND r.probability IS NOT NULL
CALL (r) {
  MATCH (past:Risk {stay: r.stay, model: r.model, horizon: r.horizon})
  WHERE past.as_of <= r.as_of - duration({hours: $hours})
  RETURN past ORDER BY past.stay DESC, past.model DESC, past.horizon DESC, past.as_of DESC LIMIT 1
}
WITH s, r, past, r.probability - past.probability AS rise WHERE rise > 0
ORDER BY rise DESC, s.id LIMIT $limit
RETURN s.id AS stay, rise, past.probability AS before, r.probability AS probability, r.horizon AS horizon,
       r.as_of AS as_of, r.simulated AS simulated
