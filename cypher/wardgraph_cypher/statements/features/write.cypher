UNWIND $rows AS row
MERGE (f:Feature {id: row.id})
SET f += row.properties
WITH f, row
CALL (f, row) {
  MATCH (f)-[old:INDICATES]->(t)
  WHERE none(new IN row.indications
             WHERE new.direction = old.direction AND new.threshold = old.threshold AND new.term = t.id)
  DELETE old
}
UNWIND row.indications AS indication
MATCH (t:Term {id: indication.term})
MERGE (f)-[link:INDICATES {direction: indication.direction, threshold: indication.threshold}]->(t)
SET link.critical = indication.critical
