MERGE (c:Cohort {id: $id})
SET c += $properties, c.error = null
WITH c
MATCH (c)<-[member:IN_COHORT]-()
DELETE member
