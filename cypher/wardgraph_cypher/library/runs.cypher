// What did the latest runs do?
// $dataset: dataset The dataset
// $limit: integer=50 How many rows
MATCH (run:Run)
WHERE run.schedule STARTS WITH $dataset AND run.as_of IS NOT NULL AND run.dataset = $dataset
RETURN run.id AS run, run.status AS status, run.as_of AS as_of, run.kind AS kind, run.model AS model,
       run.stays AS stays, run.unscored AS unscored, run.critical AS critical, run.few_inputs AS few_inputs,
       run.new_risks AS new_risks, run.alerts AS alerts,
       run.seconds AS seconds, run.candidate AS candidate, run.error AS error
ORDER BY as_of DESC LIMIT $limit
