// Who is in a cohort, and how did they do?
// $dataset: dataset The dataset
// $cohort: cohort The cohort's name
// $limit: integer=1000 How many rows
MATCH (:Cohort {id: $dataset + '/' + $cohort})<-[member:IN_COHORT]-(s)
WITH s, member ORDER BY s.id LIMIT $limit
RETURN s.id AS stay, member.start AS start, member.end AS end, head([(s)-[:OUTCOME]->(o) | o.id]) AS outcome,
       s.simulated AS simulated
