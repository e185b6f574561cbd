MATCH (l:Lease {id: $schedule})
SET l._lock = true REMOVE l._lock
WITH l
CALL () { MATCH (me:Scheduler {id: $holder}) DELETE me }
WITH l WHERE l.holder = $holder
REMOVE l.holder, l.expires_at
