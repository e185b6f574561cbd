// A stay's latest risk within a span of time, with what it saw.
MATCH (first:Risk {stay: $stay, model: $model, horizon: $first_horizon})
WHERE datetime({epochMillis: $since}) <= first.as_of <= datetime({epochMillis: $until})
WITH first ORDER BY first.as_of DESC LIMIT 1
MATCH (first)-[scored:SCORED_BY]->()
MATCH (r:Risk {stay: $stay, model: $model, horizon: $horizon, as_of: first.as_of})
RETURN coalesce(r.carried_from, r.as_of).epochMillis AS as_of, r.probability AS probability, r.reason AS reason,
       coalesce(r.critical, []) AS critical, r.warning AS warning, scored.evidence AS evidence,
       [(r)-[link:DRIVEN_BY]->(f) | {feature: f.id, contribution: link.contribution}] AS drivers
