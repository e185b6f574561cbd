MATCH (t:Term {obsolete: false})
UNWIND [id IN [t.id] + t.alt_ids WHERE id IN $ids] AS id
RETURN id, t.id AS current
