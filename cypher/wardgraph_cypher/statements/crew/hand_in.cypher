MATCH (s:Scheduler {id: $holder})
SET s._lock = true REMOVE s._lock
WITH s WHERE s.part = $part
SET s.tally = $tally
