// Locked before it is read, or two contenders both win. The server's clock decides, so theirs need not agree.
MERGE (l:Lease {id: $schedule})
SET l._lock = true REMOVE l._lock
WITH l WHERE l.holder IS NULL OR l.holder = $holder OR l.expires_at < datetime.realtime()
SET l.holder = $holder, l.expires_at = datetime.realtime() + duration({milliseconds: $millis})
RETURN l.id AS id
