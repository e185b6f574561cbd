UNWIND $terms AS term
MATCH (:Term {id: term})-[:HAS_VECTOR]->(v:Vector {embedding: $id})
RETURN term, v.values AS values
