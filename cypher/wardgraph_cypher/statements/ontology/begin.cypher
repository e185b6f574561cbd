MERGE (o:Ontology {id: 'hp'})
SET o += $marks, o.loading = true
WITH o
MATCH (:Term)-[link:IS_A|REPLACED_BY]->()
DELETE link
