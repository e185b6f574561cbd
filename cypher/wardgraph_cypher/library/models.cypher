// Which models are there, and which are in use?
// $limit: integer=1000 How many rows
MATCH (m:Model)
RETURN m.id AS model, m.kind AS kind, m.task AS task, m.dataset AS dataset, m.cohort AS cohort,
       coalesce(m.hindsight, EXISTS { (:Cohort {dataset: m.dataset, name: m.cohort, hindsight: true}) }) AS hindsight,
       m.simulated AS simulated,
       m.created_at AS created_at, COLLECT { MATCH (d:Dataset {model: m.id}) RETURN d.id } AS promoted_for,
       COLLECT { MATCH (d:Dataset {shadow: m.id}) RETURN d.id } AS shadow_for
ORDER BY created_at DESC LIMIT $limit
