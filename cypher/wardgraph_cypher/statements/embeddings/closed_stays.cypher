UNWIND $stays AS id
MATCH (s:Stay&!Open {id: id})
RETURN id
