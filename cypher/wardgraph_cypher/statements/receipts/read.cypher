UNWIND $ids AS id
MATCH (s:Stay {id: id})
WHERE s.withdrawn IS NULL
RETURN id, [
  (s)-[:HAS_RECEIPT]->(r) | r {
    .run, .loaded_at, .arrival, .repeat, .lists_visits, .file, .position, .facts,
    values: CASE WHEN $values THEN r.values END
  }
] AS receipts
