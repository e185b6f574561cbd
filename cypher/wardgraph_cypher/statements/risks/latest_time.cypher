MATCH (:Stay {id: $stay})-[:LATEST_RISK]->(r {model: $model})
RETURN r.as_of.epochMillis AS as_of
LIMIT 1
