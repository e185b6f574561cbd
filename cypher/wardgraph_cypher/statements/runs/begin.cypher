MERGE (run:Run {id: $id})
ON CREATE SET run += $properties, run.as_of = datetime({epochMillis: $at})
SET run.status = 'running', run.started_at = datetime({epochMillis: $now}), run.attempts = coalesce(run.attempts, 0) + 1
