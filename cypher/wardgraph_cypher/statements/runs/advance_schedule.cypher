MERGE (s:Schedule {id: $schedule})
SET s.dataset = $dataset, s.cohort = $cohort
WITH s WHERE s.scored_at IS NULL OR s.scored_at <= datetime({epochMillis: $at})
SET s.scored_at = datetime({epochMillis: $at}), s.last_run = $run, s.late_after = datetime({epochMillis: $late_after})
