// What was measured in a stay? The latest values, oldest first, with any corrections.
// $stay: stay The stay, as dataset/source id
// $feature: feature? Only this feature, such as creatinine
// $limit: integer=1000 How many rows
MATCH (s:Stay {id: $stay})-[:MEASURED]->(x)
WHERE $feature IS NULL OR x.feature = $feature
UNWIND range(0, size(x.values) - 1) AS i
WITH s, x.feature AS feature, x.times[i] AS measured, coalesce(x.known, x.times)[i] AS known, x.values[i] AS value
ORDER BY measured DESC, known DESC LIMIT $limit
MATCH (f:Feature {id: feature})
RETURN datetime({epochMillis: measured}) AS measured_at, feature, value, f.unit AS unit,
       datetime({epochMillis: known}) AS known_at, s.simulated AS simulated
ORDER BY measured_at, feature, known_at
