UNWIND $ids AS id
MATCH (:Stay {id: id})-[r:IN_UNIT]->(u)
RETURN id, u.id AS unit, r.visit AS visit, r.bed AS bed, r.start.epochMillis AS entered_at, r.end.epochMillis AS left_at
ORDER BY id, entered_at, visit, unit
