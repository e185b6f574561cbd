MERGE (c:Cohort {id: $id})
SET c += $properties
WITH c
MATCH (c)<-[member:IN_COHORT]-()
DELETE member
