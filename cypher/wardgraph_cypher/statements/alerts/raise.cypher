// Only an open stay's latest risk raises an alert, whichever run wrote it. The caller holds the locks.
UNWIND $stays AS id
MATCH (s:Stay&Open {id: id})-[:LATEST_RISK]->(r {model: $model, horizon: $horizon})
WHERE r.probability >= $threshold
  AND NOT EXISTS { (s)-[:HAS_ALERT]->(old) WHERE old.at > r.as_of - duration({hours: $quiet_hours}) }
CREATE (s)-[:HAS_ALERT]->(:Alert {
  id: right(randomUUID(), 12), stay: id, dataset: s.dataset, at: r.as_of, probability: r.probability,
  threshold: $threshold, simulated: r.simulated
})-[:RAISED_BY]->(r)
RETURN count(*) AS raised
