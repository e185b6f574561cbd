// Why does a stay have its risk? The main drivers, in log-odds, with the phenotype that each showed then.
// $stay: stay The stay, as dataset/source id
// $at: time? The latest score by this time; by default, the latest of all
// $model: model? By default the dataset's promoted model, or else the first that scored it
// $horizon: horizon? Hours, or 'hospital'; by default the model's shortest
// $limit: integer=10 How many rows
MATCH (s:Stay {id: $stay}) MATCH (d:Dataset {id: s.dataset})
MATCH (m:Model {id: coalesce($model, d.model, d.scored_by)})
CALL (m) {
  MATCH (r:Risk {stay: $stay, model: m.id, horizon: coalesce($horizon, m.horizons[0])})
  WHERE r.as_of <= datetime(coalesce($at, '9999'))
  RETURN r, coalesce(r.carried_from, r.as_of) AS scored_at ORDER BY r.as_of DESC LIMIT 1
}
OPTIONAL MATCH (r)-[link:DRIVEN_BY]->(f)
RETURN f.id AS feature, link.contribution AS contribution,
       head([(s)-[e:HAS_PHENOTYPE]->(t) WHERE e.feature = f.id
             AND e.known_at <= scored_at < coalesce(e.end_known_at, e.end, datetime('9999')) | t.name]) AS phenotype,
       r.probability AS probability, r.reason AS reason, r.warning AS warning, r.horizon AS horizon, scored_at AS as_of,
       coalesce(r.critical, []) AS critical, CASE WHEN size(r.critical) > 0 THEN r.as_of END AS critical_as_of,
       r.simulated AS simulated
ORDER BY abs(contribution) DESC LIMIT $limit
