MATCH (e:Embedding {id: $id})
REMOVE e.index
WITH e WHERE NOT $only_index
DELETE e
