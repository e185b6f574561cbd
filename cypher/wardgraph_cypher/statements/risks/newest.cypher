MATCH (:Stay {dataset: $dataset})-[:LATEST_RISK]->(r {model: $model})
RETURN max(r.as_of.epochMillis) AS at
