// A load or a tick may have written since the stays were emptied. Under their locks, none can write more.
WITH COLLECT {
  UNWIND $patients AS id MATCH (:Patient {id: id})-[:HAD_STAY]->(s) RETURN s ORDER BY s.id
} AS stays
FOREACH (s IN stays | SET s._lock = true)
WITH stays
CALL (stays) {
  UNWIND stays AS s
  MATCH (s)-[:HAS_ALERT|HAS_RISK|MEASURED|HAS_RECEIPT|HAS_VECTOR]->(owned)
  DETACH DELETE owned
}
FOREACH (s IN stays | DETACH DELETE s)
WITH 1 AS done
UNWIND $patients AS id
MATCH (p:Patient {id: id})
DETACH DELETE p
