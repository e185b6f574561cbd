// Which features raise risk most across the ward?
// $dataset: dataset The dataset
// $model: model? By default the dataset's promoted model, or else the first that scored it
// $limit: integer=20 How many rows
MATCH (d:Dataset {id: $dataset})
MATCH (m:Model {id: coalesce($model, d.model, d.scored_by)})
MATCH (:Open {dataset: $dataset})-[:LATEST_RISK]->(r)
WHERE r.model = m.id AND r.horizon = m.horizons[0]
MATCH (r)-[link:DRIVEN_BY]->(f) WHERE link.contribution > 0
RETURN f.id AS feature, count(*) AS stays, avg(link.contribution) AS mean_contribution, r.simulated AS simulated
ORDER BY stays DESC, feature LIMIT $limit
