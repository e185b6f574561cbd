// An episode that outlasts its measurements ends with the stay or, if that end is not dated, at its last value.
// The reference ranges are for adults, so a child gets no episodes.
UNWIND $rows AS row
MATCH (s:Stay {id: row[0]})
WHERE s.age IS NULL OR s.age >= $adult_age
MATCH (:Feature {id: row[1]})-[:INDICATES {direction: row[2]}]->(t)
UNWIND row[3] AS episode
WITH s, t, row[1] AS feature, episode,
     coalesce(episode[2], s.ended_at.epochMillis, CASE WHEN NOT s:Open THEN episode[4] END) AS end
CREATE (s)-[:HAS_PHENOTYPE {
  feature: feature,
  onset: datetime({epochMillis: episode[0]}),
  known_at: datetime({epochMillis: episode[1]}),
  end: CASE WHEN end IS NOT NULL THEN datetime({epochMillis: end}) END,
  end_known_at: CASE WHEN episode[3] <> episode[2] THEN datetime({epochMillis: episode[3]}) END
}]->(t)
