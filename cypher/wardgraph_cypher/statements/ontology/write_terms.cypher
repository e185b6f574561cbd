UNWIND $rows AS row
MERGE (t:Term {id: row.id})
SET t.name = row.name, t.definition = row.definition, t.synonyms = row.synonyms,
    t.alt_ids = row.alt_ids, t.obsolete = row.obsolete
