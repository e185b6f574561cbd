MATCH (:Model {id: $name})-[:HAS_WEIGHTS]->(w)
RETURN w.profile AS profile
