MERGE (s:Schedule {id: $schedule})
ON CREATE SET s.dataset = $dataset, s.cohort = $cohort
// Ticks of another timetable were never due.
SET s.planned_until = CASE WHEN s.timetable = $timetable THEN s.planned_until END, s.timetable = $timetable
RETURN s.planned_until.epochMillis AS planned_until
