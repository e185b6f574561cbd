// Who is on the ward, now or at a past time? Highest risk first, after those whose data could not be scored.
// $dataset: dataset The dataset
// $at: time? A past time; by default, now
// $model: model? By default the dataset's promoted model, or else the last that scored it
// $limit: integer=100 How many rows
MATCH (d:Dataset {id: $dataset})
MATCH (m:Model {id: coalesce($model, d.model, d.scored_by)})
WITH d, m, m.horizons[0] AS first, coalesce(datetime($at), datetime()) AS at,
     // A stay that the latest tick left out, such as one past its span in a cohort, has no current risk.
     head(COLLECT { MATCH (t:Schedule {dataset: $dataset}) WHERE m.last_hour IS NULL RETURN min(t.scored_at) }) AS tick
CALL (d, at) {
  MATCH (s:Open {dataset: $dataset}) RETURN s
  UNION ALL WITH * WHERE $at IS NOT NULL MATCH (s:Stay {dataset: $dataset}) WHERE s.ended_at > at RETURN s
  UNION ALL WITH * WHERE $at IS NOT NULL AND d.relative
    MATCH (s:Stay&!Open {dataset: $dataset}) WHERE s.ended_at IS NULL RETURN s
}
WITH m, first, at, tick, s WHERE s.admitted_at <= at
WITH m, first, at, s, CASE WHEN $at IS NULL
  THEN head([(s)-[:LATEST_RISK]->(r) WHERE r.model = m.id AND r.horizon = first AND coalesce(r.as_of >= tick, true) | r])
  ELSE head(COLLECT {
    MATCH (r:Risk {stay: s.id, model: m.id, horizon: first}) WHERE r.as_of <= at
    RETURN r ORDER BY r.stay DESC, r.model DESC, r.horizon DESC, r.as_of DESC LIMIT 1
  }) END AS r
ORDER BY r IS NULL, coalesce(r.probability, 2) DESC, s.id LIMIT $limit
RETURN s.id AS stay, s.age AS age, s.sex AS sex,
       head([(s)-[v:IN_UNIT]->(u) WHERE v.start <= at < coalesce(v.end, datetime('9999')) | u.id]) AS unit,
       (at.epochSeconds - s.admitted_at.epochSeconds) / 3600 AS hour_of_stay, r.as_of AS as_of,
       r.probability AS probability, CASE WHEN r IS NULL THEN 'no current score' ELSE r.reason END AS reason,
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
ORDER BY as_of IS NULL, coalesce(probability, 2) DESC, stay
