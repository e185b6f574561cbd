UNWIND $patients AS id
MATCH (p:Patient {id: id})
FOREACH (stay IN [(p)-[:HAD_STAY]->(s) | s] | DETACH DELETE stay)
DETACH DELETE p
