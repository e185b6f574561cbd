MATCH (s:Scheduler {id: $holder})
WHERE s.expires_at > datetime.realtime()
RETURN s.part AS part, s.tally AS tally
