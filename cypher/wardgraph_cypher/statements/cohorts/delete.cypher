// Its schedule has its id, and would be late for ever.
MATCH (c:Cohort {id: $id})
OPTIONAL MATCH (s:Schedule {id: $id})
DETACH DELETE c, s
