MATCH (c:Cohort {id: $id})
SET c.error = $error
