MATCH (s:Schedule)
// A replay runs on a clock of its own, and a past dataset that was once scored by hand owes nothing.
WHERE ($dataset IS NULL OR s.dataset = $dataset) AND NOT coalesce(s.last_run, '') STARTS WITH 'replay/'
  AND (s.timetable IS NOT NULL OR EXISTS { (:Open {dataset: s.dataset}) })
OPTIONAL MATCH (last:Run {id: s.last_run})
RETURN s.dataset AS dataset, s.cohort AS cohort,
       coalesce(s.late_after >= datetime({epochMillis: $now}), false) AS up_to_date,
       s.scored_at AS scored_at, s.late_after AS late_after, s.timetable AS timetable,
       EXISTS { (l:Lease {id: s.id}) WHERE l.expires_at > datetime.realtime() } AS scheduler_running,
       last.model AS model, last.stays AS stays, last.unscored AS unscored, last.seconds AS seconds,
       last.critical AS critical, last.few_inputs AS few_inputs,
       EXISTS { (d:Dataset {id: s.dataset}) WHERE d.model IS NOT NULL } AS raises_alerts,
       last.files_waiting AS files_waiting, last.files_rejected AS files_rejected,
       COUNT { (r:Run {schedule: s.id}) WHERE r.status IN ['due', 'running', 'failed'] AND r.kind = 'tick' } AS ticks_owed,
       reduce(n = 0, ticks IN COLLECT { MATCH (r:Run {schedule: s.id, status: 'missed'}) RETURN r.ticks } | n + ticks)
         AS ticks_missed,
       COUNT { (:Open {dataset: s.dataset})-[:HAS_ALERT]->(a WHERE a.acknowledged_at IS NULL) } AS open_alerts,
       head(COLLECT {
         MATCH (r:Run {schedule: s.id, status: 'failed'}) WHERE s.scored_at IS NULL OR r.as_of > s.scored_at
         RETURN r.error ORDER BY r.as_of DESC LIMIT 1
       }) AS error,
       EXISTS { (:Dataset {id: s.dataset, simulated: true}) } AS simulated
ORDER BY s.id
