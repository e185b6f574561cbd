// Writers take their stays in id order, so two of them never wait for each other in a circle.
UNWIND $ids AS id
WITH id ORDER BY id
MATCH (s:Stay {id: id})
SET s._lock = true
REMOVE s._lock
