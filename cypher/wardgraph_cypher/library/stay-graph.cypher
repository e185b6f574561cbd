// What does one patient's graph look like? For a client that draws paths.
// $stay: stay The stay, as dataset/source id
// $limit: integer=60 How many rows
MATCH (s:Stay {id: $stay})
CALL (s) {
  MATCH path = (s)-[:HAD_STAY|OUTCOME|IN_UNIT|HAS_COMORBIDITY|HAS_ALERT|IN_COHORT]-() RETURN path
  UNION ALL MATCH path = (s)-[:LATEST_RISK]->()-[:DRIVEN_BY*0..1]->() RETURN path
  UNION ALL MATCH episode = (s)-[:HAS_PHENOTYPE]->(t) WITH t, head(collect(episode)) AS path RETURN path
}
RETURN path LIMIT $limit
