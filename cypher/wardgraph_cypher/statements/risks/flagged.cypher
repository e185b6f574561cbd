// Which of a stay's 5,000 latest risks have critical values or a warning, or carry an earlier score.
MATCH (m:Model {id: $model})
MATCH (r:Risk {stay: $stay, model: $model, horizon: m.horizons[0]}) WHERE r.as_of IS NOT NULL
WITH r ORDER BY r.as_of DESC LIMIT 5000
WITH r WHERE size(r.critical) > 0 OR r.warning IS NOT NULL OR r.carried_from IS NOT NULL
RETURN r.as_of.epochMillis AS as_of, r.carried_from.epochMillis AS carried_from, r.warning AS warning,
       [i IN range(0, size(coalesce(r.critical, [])) - 1) | {
         feature: r.critical[i], value: r.critical_values[i], measured_at: r.critical_measured_at[i].epochMillis
       }] AS critical
