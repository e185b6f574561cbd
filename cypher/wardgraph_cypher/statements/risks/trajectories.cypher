MATCH (m:Model {id: $model}), (s:Stay {dataset: $dataset})
WITH m, s ORDER BY s.admitted_at DESC, s.id
WITH s, COLLECT {
  MATCH (s)-[:HAS_RISK]->(r {model: $model, horizon: m.horizons[0]})
  WHERE r.probability IS NOT NULL AND r.carried_from IS NULL
  RETURN r.probability ORDER BY r.as_of
} AS risks
WHERE size(risks) >= 3
RETURN s.id AS stay, coalesce(head([(s)-[:OUTCOME]->(o) | o.id]), CASE WHEN s:Open THEN 'open' ELSE 'unknown' END) AS outcome, risks
LIMIT $limit
