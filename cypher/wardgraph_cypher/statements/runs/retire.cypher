MATCH (s:Schedule {id: $schedule})
DELETE s
RETURN count(*) AS retired
