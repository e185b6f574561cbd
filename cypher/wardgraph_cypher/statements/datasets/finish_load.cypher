MATCH (run:Run {id: $run})-[:LOADED]->(d) WHERE d.deleting IS NULL
SET d.settled_units = COLLECT {
  UNWIND coalesce(d.settled_units, []) + $settled AS feature RETURN DISTINCT feature ORDER BY feature
}
SET run.finished_at = coalesce(run.finished_at, datetime({epochMillis: $now})),
    run.account = CASE WHEN $changed THEN $account ELSE coalesce(run.account, $account) END
REMOVE run.unfinished
RETURN run.id AS id
