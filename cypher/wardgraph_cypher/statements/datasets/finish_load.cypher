MATCH (run:Run {id: $run})
SET run.finished_at = coalesce(run.finished_at, datetime({epochMillis: $now}))
