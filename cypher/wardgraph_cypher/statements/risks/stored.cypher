// A stay's latest risk within a span of time, with what it saw.
MATCH (first:Risk {stay: $stay, model: $model, horizon: $first_horizon})
WHERE datetime({epochMillis: $since}) <= first.as_of <= datetime({epochMillis: $until})
WITH first ORDER BY first.as_of DESC LIMIT 1
MATCH (first)-[scored:SCORED_BY]->()
MATCH (r:Risk {stay: $stay, model: $model, horizon: $horizon, as_of: first.as_of})
RETURN coalesce(r.carried_from, r.as_of).epochMillis AS as_of, r.probability AS probability, r.reason AS reason,
       [i IN range(0, size(coalesce(r.critical, [])) - 1) | {
         feature: r.critical[i], value: r.critical_values[i], measured_at: r.critical_measured_at[i].epochMillis
       }] AS critical,
       r.as_of.epochMillis AS critical_as_of, r.warning AS warning, scored.evidence AS evidence,
       [(r)-[link:DRIVEN_BY]->(f) | {feature: f.id, contribution: link.contribution}] AS drivers
