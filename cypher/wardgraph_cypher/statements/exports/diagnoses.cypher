UNWIND $ids AS id
MATCH (s:Stay {id: id})
RETURN id, [(s)-[r:DIAGNOSED]->(d) | [d.system, d.code, r.known_at.epochMillis]] AS codes
