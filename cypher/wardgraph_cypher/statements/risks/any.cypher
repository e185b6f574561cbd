RETURN EXISTS { MATCH (d:Dataset) WHERE d.scored_by IS NOT NULL AND ($dataset IS NULL OR d.id = $dataset) } AS found
