// Which of a stay's 5,000 latest risks have critical features or a warning.
MATCH (m:Model {id: $model})
MATCH (r:Risk {stay: $stay, model: $model, horizon: m.horizons[0]}) WHERE r.as_of IS NOT NULL
WITH r ORDER BY r.as_of DESC LIMIT 5000
WITH r WHERE size(r.critical) > 0 OR r.warning IS NOT NULL
RETURN r.as_of.epochMillis AS as_of, r.critical AS critical, r.warning AS warning
