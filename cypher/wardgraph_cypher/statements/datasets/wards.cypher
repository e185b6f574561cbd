MATCH (d:Dataset)
OPTIONAL MATCH (m:Model {id: coalesce(d.model, d.scored_by)})
RETURN d.id AS dataset, d.simulated OR coalesce(m.simulated, false) AS simulated, m.id AS model,
       d.model IS NOT NULL AS promoted, m.horizons AS horizons, COUNT { (:Open {dataset: d.id}) } AS open,
       COUNT { (:Open {dataset: d.id})-[:HAS_ALERT]->(a WHERE a.acknowledged_at IS NULL) } AS alerts,
       head(COLLECT {
         MATCH (s:Schedule {dataset: d.id}) WITH s ORDER BY s.scored_at DESC
         RETURN {at: s.scored_at.epochMillis, replay: s.last_run STARTS WITH 'replay/', late: s.late_after < datetime()}
       }) AS tick
ORDER BY open > 0 DESC, dataset
