// What was the latest known value of each feature?
// $stay: stay The stay, as dataset/source id
// $at: time? By default, now
// $limit: integer=500 How many rows
MATCH (s:Stay {id: $stay})-[:MEASURED]->(x)
UNWIND range(0, size(x.values) - 1) AS i
WITH s, x.feature AS feature, x.times[i] AS measured, coalesce(x.known, x.times)[i] AS known, x.values[i] AS value
WHERE $at IS NULL OR known <= datetime($at).epochMillis
WITH s, feature, max([measured, known, value]) AS latest
MATCH (f:Feature {id: feature})
RETURN feature, latest[2] AS value, f.unit AS unit, datetime({epochMillis: latest[0]}) AS measured_at,
       s.simulated AS simulated
ORDER BY feature LIMIT $limit
