MATCH (d:Dataset {id: $dataset})
CALL () { MATCH (c:Cohort {dataset: $dataset}) DETACH DELETE c }
CALL (d) { MATCH (d)<-[:LOADED]-(run) DETACH DELETE run }
CALL () { MATCH (run:Run {dataset: $dataset}) DELETE run }
CALL () { MATCH (n:Lease|Scheduler) WHERE split(coalesce(n.schedule, n.id), '/')[0] = $dataset DELETE n }
CALL () { MATCH (s:Schedule {dataset: $dataset}) DELETE s }
DETACH DELETE d
