// How has one stay's risk moved? Its latest scores, oldest first.
// $stay: stay The stay, as dataset/source id
// $model: model? Only this model
// $horizon: horizon? Hours, or 'hospital'; by default all
// $limit: integer=1000 How many rows
MATCH (:Stay {id: $stay})-[:HAS_RISK]->(r:Risk)
WHERE ($model IS NULL OR r.model = $model) AND ($horizon IS NULL OR r.horizon = $horizon)
WITH r ORDER BY r.as_of DESC LIMIT $limit
RETURN r.as_of AS as_of, r.model AS model, r.horizon AS horizon, r.probability AS probability,
       coalesce(r.carried_from, r.as_of) AS scored_at, r.reason AS reason, coalesce(r.critical, []) AS critical,
       r.warning AS warning, r.simulated AS simulated
ORDER BY as_of, model, horizon
