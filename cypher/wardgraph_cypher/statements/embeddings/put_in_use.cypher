// Writing to the ontology's node makes two jobs take turns.
MATCH (o:Ontology {id: 'hp'})
SET o._lock = true REMOVE o._lock
WITH o
MATCH (e:Embedding {id: $id})
WHERE NOT EXISTS { (later:Embedding {name: e.name, in_use: true}) WHERE later.started_at > e.started_at }
SET e.finished_at = datetime({epochMillis: $now})
WITH e
MATCH (version:Embedding {name: e.name})
SET version.in_use = version = e
RETURN version.id AS id
