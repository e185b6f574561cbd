// A replay runs on a clock of its own, which stands at its latest tick. Any other dataset gives null.
MATCH (t:Schedule {dataset: $dataset}) WHERE t.last_run STARTS WITH 'replay/'
RETURN max(t.scored_at.epochMillis) AS at
