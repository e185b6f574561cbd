MATCH (c:Cohort {id: $id})
UNWIND $rows AS row
MATCH (s:Stay {id: row[0]})
CREATE (s)-[:IN_COHORT {
  start: CASE WHEN row[1] IS NOT NULL THEN datetime({epochMillis: row[1]}) END,
  end: CASE WHEN row[2] IS NOT NULL THEN datetime({epochMillis: row[2]}) END
}]->(c)
