UNWIND $rows AS row
MERGE (f:Feature {id: row.id})
SET f += row.properties
WITH f, row
CALL (f, row) {
  MATCH (f)-[old:INDICATES]->(t)
  WHERE NOT {direction: old.direction, threshold: old.threshold, term: t.id} IN row.indications
  DELETE old
}
UNWIND row.indications AS indication
MATCH (t:Term {id: indication.term})
MERGE (f)-[:INDICATES {direction: indication.direction, threshold: indication.threshold}]->(t)
