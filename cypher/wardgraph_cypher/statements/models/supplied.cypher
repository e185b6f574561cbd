// The model's inputs that each of a dataset's stays has, for the open stays and then those that ended last.
MATCH (m:Model {id: $model}), (s:Stay {dataset: $dataset})
WHERE EXISTS { (s)-[:MEASURED]->() }
WITH m, s ORDER BY s:Open DESC, s.ended_at DESC, s.id LIMIT $limit
RETURN COLLECT { MATCH (s)-[:MEASURED]->(x) WHERE x.feature IN m.features RETURN DISTINCT x.feature } AS features
