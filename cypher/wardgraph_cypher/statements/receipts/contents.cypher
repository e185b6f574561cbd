// All that loads have written of a stay. `facts` has the rows of the staging tables that would write it again.
UNWIND $ids AS id
MATCH (p:Patient)-[:HAD_STAY]->(s:Stay {id: id})
WHERE s.withdrawn IS NULL
WITH id, p, s, head([(s)-[:OUTCOME]->(o) | o.id]) AS outcome
RETURN id, {
  stays: [s {patient: p.source_id, admitted_at: s.admitted_at.epochMillis, .age, .sex, .race, .height, .weight,
             .icu_recorded}],
  outcomes: CASE
    WHEN s:Open THEN []
    // Only rows that disagree close a stay with neither an outcome nor a time.
    WHEN outcome IS NULL AND s.ended_at IS NULL THEN [{outcome: 'death'}, {outcome: 'discharge'}]
    ELSE [{outcome: outcome, ended_at: s.ended_at.epochMillis}]
  END,
  units: COLLECT {
    MATCH (s)-[r:IN_UNIT]->(u)
    RETURN r {unit: u.id, .visit, entered_at: r.start.epochMillis, left_at: r.end.epochMillis, .bed} AS visit
    ORDER BY r.start, r.visit, u.id
  },
  diagnoses: COLLECT {
    MATCH (s)-[r:DIAGNOSED]->(d) RETURN d {.system, .code, known_at: r.known_at.epochMillis} AS code ORDER BY d.id
  }
} AS facts,
CASE WHEN $values THEN [(s)-[:MEASURED]->(x) | [x.feature, x.times, coalesce(x.known, x.times), x.values]] ELSE [] END
  AS chunks
