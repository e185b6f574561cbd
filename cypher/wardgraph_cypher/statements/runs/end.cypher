MATCH (run:Run {id: $id})
SET run += $properties, run.finished_at = datetime({epochMillis: $now})
