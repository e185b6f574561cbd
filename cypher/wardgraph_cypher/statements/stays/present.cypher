// A stay with no end time is open, or comes from a source that does not date outcomes.
MATCH (s:Stay {dataset: $dataset})
WHERE s.admitted_at <= datetime({epochMillis: $at})
  AND (s.ended_at IS NULL OR s.ended_at > datetime({epochMillis: $at}))
RETURN s.id AS id
ORDER BY id
