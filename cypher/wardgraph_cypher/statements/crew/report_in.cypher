// Locked before it is read, or two contenders both win. The server's clock decides, so theirs need not agree.
MERGE (l:Lease {id: $schedule})
SET l._lock = true REMOVE l._lock
WITH l, datetime.realtime() AS now
MERGE (me:Scheduler {id: $holder})
SET me.schedule = $schedule, me.expires_at = now + duration({milliseconds: $millis})
WITH l, me, now
CALL (now) { MATCH (gone:Scheduler {schedule: $schedule}) WHERE gone.expires_at < now DELETE gone }
WITH l, me WHERE l.holder IS NULL OR l.holder = $holder OR l.expires_at < now
SET l.holder = $holder, l.expires_at = me.expires_at
RETURN l.id AS id
