// A tick is a node before it runs, so a tick that is cut short is still owed.
MATCH (s:Schedule {id: $schedule})
SET s.planned_until = datetime({epochMillis: $until})
WITH s
UNWIND $ticks AS tick
MERGE (run:Run {id: 'tick/' + $schedule + '/' + tick.at})
ON CREATE SET run.kind = 'tick', run.schedule = $schedule, run.dataset = s.dataset, run.status = tick.status,
              run.as_of = datetime({epochMillis: tick.at}), run.ticks = tick.ticks
