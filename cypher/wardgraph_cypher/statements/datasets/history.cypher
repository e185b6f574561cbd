// The loads that read any of these files. Release 0.1.0 named a load's files only in its account.
MATCH (d:Dataset {id: $dataset})<-[:LOADED]-(run:Run)
WHERE run.files IS NULL OR any(file IN run.files WHERE $files[file] IS NOT NULL)
RETURN run.id AS id, run.files AS files, CASE WHEN run.files IS NULL THEN run.account END AS account,
       coalesce(run.joint_files, []) AS joint_files, run.started_at.epochMillis AS started_at, run.arrival.epochMillis AS arrival,
       run.finished_at IS NOT NULL AS finished, COUNT { (d)<-[:LOADED]-() } AS loads
ORDER BY started_at, id
