MATCH (:Dataset {id: $dataset})<-[:LOADED]-(run:Run)
WHERE run.finished_at IS NOT NULL
RETURN run.id AS id
ORDER BY run.finished_at
