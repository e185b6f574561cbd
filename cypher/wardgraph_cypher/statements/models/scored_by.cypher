MATCH (d:Dataset {id: $dataset})
WHERE d.scored_by IS NULL OR ($live AND d.scored_by <> $model)
SET d.scored_by = $model
