UNWIND $ids AS id
MATCH (:Stay {id: id})-[:MEASURED]->(x)
RETURN id AS stay, x.feature AS feature, x.times AS measured_at, coalesce(x.known, x.times) AS known_at,
       x.values AS value
