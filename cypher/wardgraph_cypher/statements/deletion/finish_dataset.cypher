MATCH (d:Dataset {id: $dataset})
CALL () { MATCH (c:Cohort {dataset: $dataset}) DETACH DELETE c }
CALL (d) { MATCH (d)<-[:LOADED]-(run) DETACH DELETE run }
CALL () { MATCH (run:Run {dataset: $dataset}) DELETE run }
CALL () { MATCH (n:Lease|Scheduler) WHERE split(coalesce(n.schedule, n.id), '/')[0] = $dataset DELETE n }
CALL () { MATCH (s:Schedule {dataset: $dataset}) DELETE s }
CALL () { MATCH (n:Diagnosis) WHERE NOT EXISTS { (n)<-[:DIAGNOSED]-() } DETACH DELETE n }
CALL () { MATCH (n:Unit) WHERE NOT EXISTS { (n)<-[:IN_UNIT]-() } DELETE n }
DETACH DELETE d
