// Where did a score come from? Its run, model, training data and HPO release.
// $stay: stay The stay, as dataset/source id
// $at: time? The latest score by this time; by default, the latest of all
// $model: model? By default the dataset's promoted model, or else the first that scored it
// $horizon: horizon? Hours, or 'hospital'; by default the model's shortest
MATCH (s:Stay {id: $stay}) MATCH (d:Dataset {id: s.dataset})
MATCH (m:Model {id: coalesce($model, d.model, d.scored_by)})
CALL (m) {
  MATCH (r:Risk {stay: $stay, model: m.id, horizon: coalesce($horizon, m.horizons[0])})
  WHERE r.as_of <= datetime(coalesce($at, '9999'))
  RETURN r ORDER BY r.as_of DESC LIMIT 1
}
OPTIONAL MATCH (run:Run {id: r.run})
RETURN r.probability AS probability, r.as_of AS as_of, r.carried_from AS carried_from,
       r.horizon AS horizon, r.data_age AS data_age, r.run AS run,
       run.started_at AS run_started_at, m.id AS model, m.kind AS kind, m.task AS task, m.dataset AS trained_on_dataset,
       m.created_at AS trained_at, r.trained_on AS learned_from_this_patient, r.hpo_release AS hpo_release,
       r.simulated AS simulated
LIMIT 1
