// Who is on the ward, now or at a past time? Critical values come first, then missing data, then the highest risks.
// $dataset: dataset The dataset
// $at: time? A past time; by default, now
// $model: model? By default the dataset's promoted model, or else the first that scored it
// $limit: integer=100 How many rows
MATCH (d:Dataset {id: $dataset})
MATCH (m:Model {id: coalesce($model, d.model, d.scored_by)})
WITH d, m, m.horizons[0] AS first, coalesce(datetime($at), datetime()) AS at,
     head(COLLECT { MATCH (t:Schedule {dataset: $dataset}) RETURN min(t.scored_at) }) AS tick
CALL (d, at) {
  MATCH (s:Open {dataset: $dataset}) RETURN s
  UNION ALL WITH * WHERE $at IS NOT NULL MATCH (s:Stay {dataset: $dataset}) WHERE s.ended_at > at RETURN s
  UNION ALL WITH * WHERE $at IS NOT NULL AND d.relative
    MATCH (s:Stay&!Open {dataset: $dataset}) WHERE s.ended_at IS NULL RETURN s
}
WITH m, first, at, tick, s WHERE s.admitted_at <= at
WITH m, first, at, tick, s, CASE WHEN $at IS NULL
  THEN head([(s)-[:LATEST_RISK]->(r) WHERE r.model = m.id AND r.horizon = first | r])
  ELSE head(COLLECT {
    MATCH (r:Risk {stay: s.id, model: m.id, horizon: first}) WHERE r.as_of <= at
    RETURN r ORDER BY r.stay DESC, r.model DESC, r.horizon DESC, r.as_of DESC LIMIT 1
  }) END AS latest
WITH m, first, at, s, CASE
  // A risk of death in hospital stands from its task's last hour to the end of the stay.
  WHEN m.last_hour IS NOT NULL AND first = 'hospital' THEN latest
  // A stay that the latest tick left out, such as one past its span in a cohort, has no current risk.
  WHEN $at IS NULL AND latest.as_of < tick THEN null
  // A risk within some hours expires with its task's last hour. Release 0.1.0 did not store when that is.
  WHEN m.last_hour IS NOT NULL AND latest.probability IS NOT NULL AND coalesce(datetime($at), tick, at)
       >= coalesce(latest.expires_at, s.admitted_at + duration({hours: m.last_hour + 1})) THEN null
  ELSE latest
END AS r
WITH m, first, at, s, r, coalesce(r.critical, []) AS critical, CASE
  WHEN r IS NULL THEN -2
  // The model is not meant for these stays. Any other reason is missing data, which could hide any risk.
  WHEN r.reason IN ['a child, and models are for adults', 'not in an ICU', 'not yet admitted to an ICU',
                    "before the task's first hour", "past the task's last hour"] THEN -1
  ELSE coalesce(r.probability, 2)
END AS priority,
     reduce(newest = 0, time IN coalesce(r.critical_measured_at, []) |
       CASE WHEN time.epochMillis > newest THEN time.epochMillis ELSE newest END) AS newest_critical
ORDER BY size(critical) DESC, newest_critical DESC, priority DESC, s.id LIMIT $limit
RETURN s.id AS stay, s.age AS age, s.sex AS sex,
       head([(s)-[v:IN_UNIT]->(u) WHERE v.start <= at < coalesce(v.end, datetime('9999')) | u.id]) AS unit,
       (at.epochSeconds - s.admitted_at.epochSeconds) / 3600 AS hour_of_stay, coalesce(r.carried_from, r.as_of) AS as_of,
       r.probability AS probability, critical, CASE WHEN size(critical) > 0 THEN r.as_of END AS critical_as_of,
       COLLECT {
         UNWIND range(0, size(critical) - 1) AS i
         OPTIONAL MATCH (f:Feature {id: critical[i]})
         RETURN {
           feature: critical[i], value: r.critical_values[i], unit: f.unit, measured_at: r.critical_measured_at[i],
           hours_old: (at.epochSeconds - r.critical_measured_at[i].epochSeconds) / 3600.0
         } ORDER BY i
       } AS critical_measurements,
       CASE WHEN r IS NULL THEN 'no current score' ELSE r.reason END AS reason, r.warning AS warning,
       COLLECT {
         UNWIND m.horizons AS horizon
         MATCH (other:Risk {stay: s.id, model: m.id, horizon: horizon, as_of: r.as_of}) RETURN other.probability
       } AS by_horizon,
       COLLECT {
         MATCH (past:Risk {stay: s.id, model: m.id, horizon: first})
         WHERE r.as_of - duration('PT24H') <= past.as_of <= r.as_of
         RETURN [(past.as_of.epochSeconds - r.as_of.epochSeconds) / 3600.0, past.probability] ORDER BY past.as_of
       } AS trend,
       COLLECT {
         MATCH (r)-[link:DRIVEN_BY]->(f) WHERE link.contribution > 0 RETURN f.name ORDER BY link.contribution DESC
       } AS raised_by,
       r.data_age + (at.epochSeconds - r.as_of.epochSeconds) / 3600.0 AS data_age,
       [(s)-[:HAS_ALERT]->(a) WHERE a.at <= at AND coalesce(a.acknowledged_at > at, true) | a.id] AS alerts,
       m.id AS model, s.simulated OR m.simulated AS simulated
ORDER BY size(critical) DESC, newest_critical DESC, priority DESC, stay
