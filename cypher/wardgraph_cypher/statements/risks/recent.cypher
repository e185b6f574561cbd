CALL () {
  MATCH (s:Stay {dataset: $dataset}) WHERE s.ended_at >= datetime({epochMillis: $since}) RETURN s
  UNION MATCH (s:Stay {dataset: $dataset}) WHERE s.ended_at IS NULL RETURN s
}
WITH s, COLLECT {
  MATCH (r:Risk {stay: s.id, model: $model, horizon: $horizon})
  WHERE r.as_of >= datetime({epochMillis: $since}) AND r.probability IS NOT NULL AND r.carried_from IS NULL
  RETURN [r.as_of.epochMillis, r.probability, toInteger(r.trained_on)]
} AS risks
WHERE size(risks) > 0
RETURN s.id AS stay, risks
ORDER BY s.admitted_at DESC
LIMIT $limit
