// Who is at highest risk now? Closed stays are listed only where no scored stay is open.
// $dataset: dataset? Only this dataset
// $model: model? By default each dataset's promoted model, or else all
// $horizon: horizon? Hours, or 'hospital'; by default the model's shortest
// $limit: integer=20 How many rows
WITH COLLECT { MATCH (d:Dataset) WHERE $dataset IS NULL OR d.id = $dataset RETURN d } AS datasets
WITH datasets, any(d IN datasets WHERE EXISTS { (:Open {dataset: d.id})-[:LATEST_RISK]->() }) AS live
UNWIND datasets AS d
CALL (d, live) {
  WITH * WHERE live MATCH (s:Open {dataset: d.id}) RETURN s
  UNION ALL WITH * WHERE NOT live MATCH (s:Stay {dataset: d.id}) RETURN s
}
MATCH (m:Model) WHERE m.id = coalesce($model, d.model, m.id)
MATCH (s)-[:LATEST_RISK]->(r)
WHERE r.model = m.id AND r.horizon = coalesce($horizon, m.horizons[0])
WITH s, r
ORDER BY coalesce(r.probability, -1) DESC, s.id
LIMIT $limit
RETURN s.id AS stay, r.probability AS probability, r.horizon AS horizon, r.as_of AS as_of,
       coalesce(head([(s)-[:OUTCOME]->(o) | o.id]), CASE WHEN s:Open THEN 'open' ELSE 'unknown' END) AS status,
       r.model AS model, r.reason AS reason, r.simulated AS simulated
