// A refresh of some stays, which gives no name, must not bring back a cohort that has just been deleted.
WITH 1 AS one WHERE $properties.name IS NOT NULL OR EXISTS { (:Cohort {id: $id}) }
MERGE (c:Cohort {id: $id})
SET c += $properties, c.error = null
WITH c
UNWIND $stays AS id
MATCH (:Stay {id: id})-[member:IN_COHORT]->(other) WHERE other = c
DELETE member
