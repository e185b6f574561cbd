// Which stays have the highest latest risk? Open stays come first.
// $dataset: dataset? Only this dataset
// $model: model? Only this model
// $horizon: horizon? Hours, or 'hospital'; by default the model's shortest
// $limit: integer=20 How many rows
MATCH (s:Stay)
WHERE $dataset IS NULL OR s.dataset = $dataset
MATCH (s)-[:LATEST_RISK]->(r:Risk)-[:SCORED_BY]->(m:Model)
WHERE ($model IS NULL OR m.id = $model) AND r.horizon = coalesce($horizon, m.horizons[0])
WITH s, r
ORDER BY s:Open DESC, coalesce(r.probability, -1) DESC, s.id
LIMIT $limit
RETURN s.id AS stay, r.probability AS probability, r.horizon AS horizon, r.as_of AS as_of,
       coalesce(head([(s)-[:OUTCOME]->(o) | o.id]), 'open') AS status, r.model AS model, r.reason AS reason,
       r.simulated AS simulated
