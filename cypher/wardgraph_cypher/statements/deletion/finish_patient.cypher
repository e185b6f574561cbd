MATCH (d:Dataset {id: $dataset})
REMOVE d.deleting
