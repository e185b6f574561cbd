// Only an open stay's latest risk raises an alert, whichever run wrote it. The caller holds the locks.
// The threshold and each critical feature have quiet hours of their own, so that none can silence another.
UNWIND $stays AS id
MATCH (s:Stay&Open {id: id})-[:LATEST_RISK]->(r {model: $model, horizon: $horizon})
WITH s, r, duration({hours: $quiet_hours}) AS quiet
WITH s, r,
     r.probability >= $threshold AND NOT EXISTS {
       (s)-[:HAS_ALERT]->(old)
       WHERE old.probability >= old.threshold AND old.at > coalesce(r.carried_from, r.as_of) - quiet
     } AS newly_high,
     [feature IN coalesce(r.critical, []) WHERE NOT EXISTS {
       (s)-[:HAS_ALERT]->(old) WHERE feature IN old.critical AND old.at > r.as_of - quiet
     }] AS newly_critical
WHERE newly_high OR size(newly_critical) > 0
CREATE (s)-[:HAS_ALERT]->(:Alert {
  id: right(randomUUID(), 12), stay: s.id, dataset: s.dataset, at: r.as_of, probability: r.probability,
  threshold: $threshold, critical: coalesce(r.critical, []), simulated: r.simulated
})-[:RAISED_BY]->(r)
RETURN count(*) AS raised
