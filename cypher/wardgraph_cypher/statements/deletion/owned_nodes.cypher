UNWIND $patients AS id
MATCH (:Patient {id: id})-[:HAD_STAY*0..1]->()-[:HAS_ALERT|HAS_RISK|MEASURED|HAS_RECEIPT|HAS_VECTOR]->(owned)
WITH owned LIMIT $limit
DETACH DELETE owned
RETURN count(*) AS deleted
