UNWIND keys($parts) AS holder
MATCH (s:Scheduler {id: holder})
SET s.part = $parts[holder], s.tally = null
