// The board shows this model where none is promoted. The first to score a dataset keeps the place.
MATCH (d:Dataset {id: $dataset})
WHERE d.scored_by IS NULL
SET d.scored_by = $model
