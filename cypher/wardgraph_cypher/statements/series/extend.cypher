// Takes the parameters of series/create.
UNWIND $rows AS row
MATCH (s:Stay {id: row[0]})
UNWIND row[1] AS chunk
MATCH (s)-[:MEASURED]->(x:Series {feature: $features[chunk[0]], chunk: chunk[1]})
WITH x, x.times + [t IN $times[chunk[2]..chunk[3]] | t] AS times,
     x.values + [v IN $values[chunk[2]..chunk[3]] | v] AS values,
     coalesce(x.known, x.times) + [t IN coalesce($known, $times)[chunk[2]..chunk[3]] | t] AS known
SET x.times = times, x.values = values, x.known = CASE WHEN known <> times THEN known END
