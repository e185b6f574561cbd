// The stays that these loads gave anything to and, with $untraced, those that an unknown load did.
UNWIND $runs AS run
MATCH (s:Stay)-[:HAS_RECEIPT]->(:Receipt {run: run})
RETURN s.id AS id
UNION
MATCH (s:Stay {dataset: $dataset})
WHERE $untraced AND (NOT (s)-[:HAS_RECEIPT]->() OR EXISTS { MATCH (s)-[:HAS_RECEIPT]->(r) WHERE size(r.run) = 0 })
RETURN s.id AS id
