// Which alerts are open? Those of open stays that nobody has acknowledged, newest first.
// $dataset: dataset? Only this dataset
// $all: flag=false Also the acknowledged ones, and those of closed stays
// $limit: integer=200 How many rows
MATCH (a:Alert)
WHERE ($dataset IS NULL OR a.dataset = $dataset)
  AND ($all OR (a.acknowledged_at IS NULL AND EXISTS { (a)<-[:HAS_ALERT]-(:Open) }))
WITH a ORDER BY a.at DESC, a.stay LIMIT $limit
MATCH (a)-[:RAISED_BY]->(r)
RETURN a.id AS id, a.stay AS stay, a.at AS at, coalesce(a.critical, []) AS critical,
       a.probability AS probability, a.threshold AS threshold,
       r.horizon AS horizon, r.model AS model, a.acknowledged_at AS acknowledged_at, a.simulated AS simulated
ORDER BY at DESC, stay
