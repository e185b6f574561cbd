// Whether a dataset, or any, has risks, and whether it has a model for queries to show by default.
WITH COLLECT { MATCH (d:Dataset) WHERE $dataset IS NULL OR d.id = $dataset RETURN d } AS datasets
RETURN any(d IN datasets WHERE d.scored_by IS NOT NULL OR EXISTS { (:Stay {dataset: d.id})-[:LATEST_RISK]->() }) AS found,
       any(d IN datasets WHERE coalesce(d.model, d.scored_by) IS NOT NULL) AS has_model
