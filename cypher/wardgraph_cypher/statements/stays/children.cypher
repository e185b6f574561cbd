UNWIND $ids AS id
MATCH (s:Stay {id: id})
WHERE s.age < $adult_age
RETURN id
