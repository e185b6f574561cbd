// Take from these stays all that loads gave them. Each ends as it begins, so it is in hospital at no time.
// Its risks and alerts are left as they are. `stays/write` takes a withdrawn stay for a new one.
UNWIND $ids AS id
MATCH (s:Stay {id: id})
CALL (s) { MATCH (s)-[:MEASURED|HAS_RECEIPT]->(owned) DETACH DELETE owned }
CALL (s) { MATCH (s)-[link:OUTCOME|IN_UNIT|HAS_PHENOTYPE|DIAGNOSED]->() DELETE link }
REMOVE s:Open, s.age, s.sex, s.race, s.height, s.weight, s.icu_recorded
SET s.withdrawn = true, s.ended_at = s.admitted_at
