// One link is enough: a load points REPLACED_BY at the live end of any chain.
MATCH (t:Term)
UNWIND [id IN [t.id] + t.alt_ids WHERE id IN $ids] AS id
MATCH (t)-[:REPLACED_BY*0..1]->(live:Term {obsolete: false})
RETURN DISTINCT id, live.id AS current
