// Release 0.1.0 did not mark a load as the inbox's, but made it during a tick that counted its files.
MATCH (tick:Run {dataset: $dataset}) WHERE tick.files_loaded > 0 AND tick.finished_at IS NOT NULL
RETURN tick.started_at.epochMillis AS started_at, tick.finished_at.epochMillis AS finished_at
ORDER BY started_at
