// Terms that the new release lacks are kept, as obsolete, for the models and vectors that name them.
MERGE (o:Ontology {id: 'hp'})
SET o.release = $release, o.sha256 = $sha256
WITH o
CALL () { MATCH (:Term)-[link:IS_A]->() DELETE link }
CALL () { MATCH (t:Term) WHERE NOT t.id IN $ids SET t.obsolete = true }
