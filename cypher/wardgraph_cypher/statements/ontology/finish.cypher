MATCH (o:Ontology {id: 'hp'})
SET o.annotations = $annotations, o.loading = false
