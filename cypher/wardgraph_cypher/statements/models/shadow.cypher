MATCH (d:Dataset {id: $dataset})
SET d.shadow = $model
