// Which open stays have no risk, and why?
// $dataset: dataset The dataset
// $model: model? By default the dataset's promoted model, or else the last that scored it
// $limit: integer=200 How many rows
MATCH (d:Dataset {id: $dataset})
MATCH (m:Model {id: coalesce($model, d.model, d.scored_by)})
WITH m, head(COLLECT { MATCH (t:Schedule {dataset: $dataset}) WHERE m.last_hour IS NULL RETURN min(t.scored_at) }) AS tick
MATCH (s:Open {dataset: $dataset})
WITH s, head([(s)-[:LATEST_RISK]->(r) WHERE r.model = m.id AND coalesce(r.as_of >= tick, true) | r]) AS r
WHERE r.probability IS NULL
RETURN s.id AS stay, coalesce(r.reason, 'no current score') AS reason, r.as_of AS as_of, s.simulated AS simulated
ORDER BY stay LIMIT $limit
