MATCH (run:Run {schedule: $schedule})
WHERE run.status IN ['due', 'running', 'failed'] AND run.kind = 'tick'
RETURN run.id AS id, run.as_of.epochMillis AS at
ORDER BY at DESC
