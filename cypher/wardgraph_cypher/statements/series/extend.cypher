UNWIND $rows AS row
MATCH (:Stay {id: row.stay})-[:MEASURED]->(x:Series {feature: row.feature, chunk: row.chunk})
WITH x, x.times + row.times AS times, coalesce(x.known, x.times) + coalesce(row.known, row.times) AS known,
     x.values + row.values AS values
SET x.times = times, x.values = values, x.known = CASE WHEN known <> times THEN known END
