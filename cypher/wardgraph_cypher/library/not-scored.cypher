// Which open stays have no risk, and why?
// $dataset: dataset The dataset
// $model: model? By default the dataset's promoted model, or else the first that scored it
// $limit: integer=200 How many rows
MATCH (d:Dataset {id: $dataset})
MATCH (m:Model {id: coalesce($model, d.model, d.scored_by)})
WITH m, head(COLLECT { MATCH (t:Schedule {dataset: $dataset}) RETURN min(t.scored_at) }) AS tick,
     m.last_hour IS NOT NULL AND m.horizons[0] = 'hospital' AS is_fixed
MATCH (s:Open {dataset: $dataset})
// The query `ward` says which risks are current, and why.
WITH s, head([
  (s)-[:LATEST_RISK]->(r)
  WHERE r.model = m.id AND (is_fixed OR (
    coalesce(r.as_of >= tick, true)
    AND (m.last_hour IS NULL OR r.probability IS NULL
         OR coalesce(tick, datetime()) < coalesce(r.expires_at, s.admitted_at + duration({hours: m.last_hour + 1})))
  )) | r
]) AS r
WHERE r.probability IS NULL
RETURN s.id AS stay, coalesce(r.reason, 'no current score') AS reason, coalesce(r.critical, []) AS critical,
       r.as_of AS as_of, s.simulated AS simulated
ORDER BY stay LIMIT $limit
