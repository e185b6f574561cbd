// A chunk is a feature's position in $features, its number, its range in the batch's lists, and whether any of its
// values was reported late. Flat lists cost the client far less than a map for each chunk.
// A slice that waits in the plan is copied first: Neo4j would count its whole list against the memory limit.
WITH COLLECT { UNWIND $features AS id MATCH (f:Feature {id: id}) RETURN f } AS features
UNWIND $rows AS row
MATCH (s:Stay {id: row[0]})
UNWIND row[1] AS chunk
WITH s, row[0] AS stay, chunk, features[chunk[0]] AS f
CREATE (s)-[:MEASURED]->(:Series {
  stay: stay, feature: $features[chunk[0]], chunk: chunk[1], times: $times[chunk[2]..chunk[3]],
  known: CASE WHEN chunk[4] = 1 THEN [t IN $known[chunk[2]..chunk[3]] | t] END,
  values: $values[chunk[2]..chunk[3]]
})-[:OF_FEATURE]->(f)
