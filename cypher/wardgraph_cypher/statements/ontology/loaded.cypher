// No row until a load has finished.
MATCH (o:Ontology {id: 'hp'})
WHERE NOT coalesce(o.loading, false)
RETURN o.release AS release, o.sha256 AS sha256
