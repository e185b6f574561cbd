MATCH (s:Schedule {dataset: $dataset})
RETURN max(s.scored_at.epochMillis) AS at
