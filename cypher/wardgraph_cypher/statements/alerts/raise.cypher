// Only an open stay's latest risk raises an alert, whichever run wrote it. The caller holds the locks.
// The threshold and each critical feature have quiet hours of their own, so that none can silence another.
UNWIND $stays AS id
MATCH (s:Stay&Open {id: id})-[:LATEST_RISK]->(r {model: $model, horizon: $horizon})
// A fixed score may be far older than the tick, and an alert is dated when it is raised.
WITH s, r, duration({hours: $quiet_hours}) AS quiet,
     CASE WHEN r.as_of.epochMillis > $at THEN r.as_of ELSE datetime({epochMillis: $at}) END AS at
WITH s, r, at,
     r.probability >= $threshold AND NOT EXISTS {
       (s)-[:HAS_ALERT]->(old)
       WHERE old.probability >= old.threshold AND old.at > coalesce(r.carried_from, r.as_of) - quiet
     } AS newly_high,
     // A feature alerts again only after its quiet hours, and only for a newer measurement than any alert has listed.
     [i IN range(0, size(coalesce(r.critical, [])) - 1) WHERE NOT EXISTS {
       (s)-[:HAS_ALERT]->(old)-[:RAISED_BY]->(listed)
       WHERE any(j IN range(0, size(coalesce(old.critical, [])) - 1) WHERE old.critical[j] = r.critical[i] AND (
         old.at > at - quiet OR coalesce(listed.critical_measured_at[j], old.at) >= r.critical_measured_at[i]
       ))
     }] AS newly_critical
WHERE newly_high OR size(newly_critical) > 0
CREATE (s)-[:HAS_ALERT]->(:Alert {
  id: right(randomUUID(), 12), stay: s.id, dataset: s.dataset, at: at, probability: r.probability,
  threshold: $threshold, critical: coalesce(r.critical, []), simulated: r.simulated
})-[:RAISED_BY]->(r)
RETURN count(*) AS raised
