MATCH (e:Embedding {id: $id})
SET e.finished_at = datetime({epochMillis: $now})
