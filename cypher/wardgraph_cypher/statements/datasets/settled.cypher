MATCH (d:Dataset {id: $dataset})
UNWIND d.settled_units AS feature
RETURN feature
