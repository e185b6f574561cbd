// How does a risk lead, through its drivers and the phenotypes that they showed, up the ontology?
// $stay: stay The stay, as dataset/source id
// $at: time? The latest score by this time; by default, the latest of all
// $model: model? By default the dataset's promoted model, or else the first that scored it
// $horizon: horizon? Hours, or 'hospital'; by default the model's shortest
// $limit: integer=25 How many rows
MATCH (s:Stay {id: $stay}) MATCH (d:Dataset {id: s.dataset})
MATCH (m:Model {id: coalesce($model, d.model, d.scored_by)})
CALL (m) {
  MATCH (r:Risk {stay: $stay, model: m.id, horizon: coalesce($horizon, m.horizons[0])})
  WHERE r.as_of <= datetime(coalesce($at, '9999'))
  RETURN r ORDER BY r.as_of DESC LIMIT 1
}
MATCH path = (s)-[:HAS_RISK]->(r)-[:DRIVEN_BY]->(f)-[:INDICATES]->(t)-[:IS_A*0..]->(:Term {id: 'HP:0000118'})
WHERE EXISTS {
  (s)-[e:HAS_PHENOTYPE]->(t)
  WHERE e.feature = f.id
    AND e.known_at <= coalesce(r.carried_from, r.as_of) < coalesce(e.end_known_at, e.end, datetime('9999'))
}
RETURN f.id AS feature, path, r.simulated AS simulated
ORDER BY feature, length(path) LIMIT $limit
