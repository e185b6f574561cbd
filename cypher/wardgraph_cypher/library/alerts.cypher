// Which alerts are open? Those of open stays that nobody has acknowledged, newest first.
// $dataset: dataset? Only this dataset
// $all: flag=false Also the acknowledged ones, and those of closed stays
// $limit: integer=200 How many rows
MATCH (a:Alert)
WHERE ($dataset IS NULL OR a.dataset = $dataset)
  AND ($all OR (a.acknowledged_at IS NULL AND EXISTS { (a)<-[:HAS_ALERT]-(:Open) }))
WITH a ORDER BY a.at DESC, a.stay LIMIT $limit
MATCH (s)-[:HAS_ALERT]->(a)-[:RAISED_BY]->(r)
// An open stay's values are aged to the present, which for a replay is its latest tick.
WITH a, r, coalesce(a.critical, []) AS critical, CASE WHEN s:Open THEN coalesce(head(COLLECT {
       MATCH (t:Schedule {dataset: s.dataset}) WHERE t.last_run STARTS WITH 'replay/' RETURN t.scored_at
     }), datetime()) ELSE a.at END AS present
RETURN a.id AS id, a.stay AS stay, a.at AS at, critical,
       COLLECT {
         UNWIND range(0, size(critical) - 1) AS i
         OPTIONAL MATCH (f:Feature {id: critical[i]})
         RETURN {
           feature: critical[i], value: r.critical_values[i], unit: f.unit, measured_at: r.critical_measured_at[i],
           hours_old: (present.epochSeconds - r.critical_measured_at[i].epochSeconds) / 3600.0
         } ORDER BY i
       } AS critical_measurements,
       a.probability AS probability, coalesce(r.carried_from, r.as_of) AS scored_at, a.threshold AS threshold,
       r.horizon AS horizon, r.model AS model, a.acknowledged_at AS acknowledged_at, a.simulated AS simulated
ORDER BY at DESC, stay
