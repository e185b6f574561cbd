UNWIND $ids AS id
MATCH (s:Stay {id: id})
RETURN id AS stay, [
  (s)-[:MEASURED]->(x) WHERE $features[x.feature] IS NOT NULL
  | [$features[x.feature], x.times, coalesce(x.known, x.times), x.values]
] AS chunks
