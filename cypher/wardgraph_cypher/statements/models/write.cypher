// The attempt tells a retry of this write from another process's model of the same name.
MATCH (o:Ontology {id: 'hp'})
MERGE (m:Model {id: $name})
ON CREATE SET m += $properties, m.hpo_release = o.release, m.created_at = datetime({epochMillis: $now})
MERGE (m)-[:HAS_WEIGHTS]->(w:Weights)
ON CREATE SET w = $weights, w.attempt = $attempt
RETURN w.attempt = $attempt AS ours
