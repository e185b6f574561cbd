// What was the latest known value of each feature?
// $stay: stay The stay, as dataset/source id
// $at: time? By default, now
// $limit: integer=500 How many rows
MATCH (s:Stay {id: $stay})
WITH s, null AS features, datetime($at).epochMillis AS at
// include: standing_values
WITH s, feature, measured, value, rivals ORDER BY measured DESC
WITH s, feature, head(collect({measured: measured, value: value, rivals: rivals})) AS latest
MATCH (f:Feature {id: feature})
RETURN feature, latest.value AS value, f.unit AS unit, datetime({epochMillis: latest.measured}) AS measured_at,
       s.simulated AS simulated, latest.rivals AS rivals
ORDER BY feature LIMIT $limit
