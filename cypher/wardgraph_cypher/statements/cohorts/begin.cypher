MERGE (c:Cohort {id: $id})
SET c += $properties, c.error = null
WITH c
UNWIND $stays AS id
MATCH (:Stay {id: id})-[member:IN_COHORT]->(other) WHERE other = c
DELETE member
