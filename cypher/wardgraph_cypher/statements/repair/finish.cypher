// These loads have been read again in full. So each has receipts for all that it gave, and none is half done.
UNWIND $loads AS load
MATCH (run:Run {id: load.id})
SET run.files = load.files, run.joint_files = nullIf(load.joint_files, []),
    run.arrival = CASE WHEN load.arrival IS NOT NULL THEN datetime({epochMillis: load.arrival}) END,
    run.account = coalesce(run.account, $account),
    run.finished_at = coalesce(run.finished_at, datetime({epochMillis: $now}))
// The load that repaired them is finished last, so that the dataset stays out of use until then.
WITH run WHERE run.id <> $run
REMOVE run.unfinished
