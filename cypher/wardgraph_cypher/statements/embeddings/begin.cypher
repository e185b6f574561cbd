MATCH (o:Ontology {id: 'hp'})
MERGE (e:Embedding {id: $id})
SET e.kind = $kind, e.settings = $settings, e.dimension = $dimension, e.hpo_release = o.release
