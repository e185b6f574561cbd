UNWIND $ids AS id
MATCH (:Stay {id: id})-[:MEASURED]->(x)
WHERE $features[x.feature] IS NOT NULL
RETURN id AS stay, $features[x.feature] AS feature_number, x.times AS measured_at,
       coalesce(x.known, x.times) AS known_at, x.values AS value
