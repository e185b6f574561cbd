MATCH (:Model {id: $name})-[:HAS_WEIGHTS]->(w)
SET w.roles = $roster
