MATCH (s:Scheduler {schedule: $schedule})
WHERE s.id <> $holder AND s.expires_at > datetime.realtime()
RETURN s.id AS holder
ORDER BY holder
