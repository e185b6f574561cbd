UNWIND $rows AS row
MATCH (s:Stay {id: row.stay})
UNWIND $horizons AS horizon
MATCH (r:Risk {stay: row.stay, model: $model, horizon: horizon, as_of: datetime({epochMillis: row.as_of})})
WITH s, r, [(s)-[link:LATEST_RISK]->(old) WHERE old.model = $model AND old.horizon = horizon | link] AS links
WHERE all(link IN links WHERE endNode(link).as_of < r.as_of)
FOREACH (link IN links | DELETE link)
CREATE (s)-[:LATEST_RISK]->(r)
