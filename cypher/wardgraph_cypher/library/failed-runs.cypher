// Which runs failed, and which ticks were missed or had a file set aside?
// $dataset: dataset? Only this dataset
// $limit: integer=50 How many rows
MATCH (run:Run)
WHERE run.schedule IS NOT NULL AND run.status IS NOT NULL AND ($dataset IS NULL OR run.dataset = $dataset)
  AND (run.status IN ['failed', 'missed'] OR run.files_rejected > 0)
RETURN run.id AS run, run.status AS status, run.as_of AS as_of, run.ticks AS ticks, run.error AS error,
       run.files_rejected AS files_rejected
ORDER BY as_of DESC LIMIT $limit
