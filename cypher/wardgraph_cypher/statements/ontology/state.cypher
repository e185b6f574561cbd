MATCH (o:Ontology {id: 'hp'})
RETURN o.release AS release, o.sha256 AS sha256, o.annotations AS annotations, o.loading AS loading
