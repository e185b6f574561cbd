MATCH (o:Ontology {id: 'hp'})
MERGE (e:Embedding {id: $id})
SET e += $properties, e.hpo_release = o.release, e.started_at = datetime({epochMillis: $now}), e.in_use = false
