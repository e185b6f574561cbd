MATCH (run:Run {id: $run})
SET run.finished_at = coalesce(run.finished_at, datetime({epochMillis: $now})),
    run.account = CASE WHEN $changed THEN $account ELSE coalesce(run.account, $account) END
REMOVE run.unfinished
