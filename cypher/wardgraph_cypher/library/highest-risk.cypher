// Who is at highest risk now? Critical values come first. Closed stays are listed only where no scored stay is open.
// $dataset: dataset? Only this dataset
// $model: model? By default each dataset's promoted model, or else the first that scored it
// $horizon: horizon? Hours, or 'hospital'; by default the model's shortest
// $limit: integer=20 How many rows
WITH COLLECT { MATCH (d:Dataset) WHERE $dataset IS NULL OR d.id = $dataset RETURN d } AS datasets
WITH datasets, any(d IN datasets WHERE EXISTS { (:Open {dataset: d.id})-[:LATEST_RISK]->() }) AS live
UNWIND datasets AS d
CALL (d) {
  MATCH (t:Schedule {dataset: d.id}) RETURN coalesce(min(t.scored_at), datetime()) AS now
}
CALL (d, live) {
  WITH * WHERE live MATCH (s:Open {dataset: d.id}) RETURN s
  UNION ALL WITH * WHERE NOT live MATCH (s:Stay {dataset: d.id}) WHERE s.withdrawn IS NULL RETURN s
}
MATCH (m:Model {id: coalesce($model, d.model, d.scored_by)})
MATCH (s)-[:LATEST_RISK]->(r)
WHERE r.model = m.id AND r.horizon = coalesce($horizon, m.horizons[0])
  // A risk within some hours expires with its task's last hour. Release 0.1.0 did not store when that is.
  AND (NOT s:Open OR m.last_hour IS NULL OR r.horizon = 'hospital' OR r.probability IS NULL
       OR now < coalesce(r.expires_at, s.admitted_at + duration({hours: m.last_hour + 1})))
WITH s, r, coalesce(r.critical, []) AS critical,
     reduce(newest = 0, time IN coalesce(r.critical_measured_at, []) |
       CASE WHEN time.epochMillis > newest THEN time.epochMillis ELSE newest END) AS newest_critical
ORDER BY size(critical) DESC, newest_critical DESC, coalesce(r.probability, -1) DESC, s.id
LIMIT $limit
// An open stay's values are aged to the present, which for a replay is its latest tick.
WITH s, r, critical, newest_critical, CASE WHEN s:Open THEN coalesce(head(COLLECT {
       MATCH (t:Schedule {dataset: s.dataset}) WHERE t.last_run STARTS WITH 'replay/' RETURN t.scored_at
     }), datetime()) ELSE r.as_of END AS present
RETURN s.id AS stay, r.probability AS probability, r.horizon AS horizon, coalesce(r.carried_from, r.as_of) AS as_of,
       critical, CASE WHEN size(critical) > 0 THEN r.as_of END AS critical_as_of,
       COLLECT {
         UNWIND range(0, size(critical) - 1) AS i
         OPTIONAL MATCH (f:Feature {id: critical[i]})
         RETURN {
           feature: critical[i], value: r.critical_values[i], unit: f.unit, measured_at: r.critical_measured_at[i],
           hours_old: (present.epochSeconds - r.critical_measured_at[i].epochSeconds) / 3600.0
         } ORDER BY i
       } AS critical_measurements,
       coalesce(head([(s)-[:OUTCOME]->(o) | o.id]), CASE WHEN s:Open THEN 'open' ELSE 'unknown' END) AS status,
       r.model AS model, r.reason AS reason, r.warning AS warning, r.simulated AS simulated
ORDER BY size(critical) DESC, newest_critical DESC, coalesce(probability, -1) DESC, stay
