MATCH (e:Embedding {datasets: [$dataset]})
SET e.in_use = false
RETURN e.id AS id, e.index AS index
