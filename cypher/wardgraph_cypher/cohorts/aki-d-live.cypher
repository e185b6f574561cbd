// Dialysis with no history of end-stage disease, from only what was known when it started. The span starts then.
MATCH (dataset:Dataset {id: $dataset})
UNWIND $stays AS id
MATCH (p)-[:HAD_STAY]->(s:Stay {id: id})
CALL (s) {
  MATCH (s)-[:MEASURED]->(x WHERE x.feature IN ['crrt', 'haemodialysis', 'peritoneal_dialysis'])
  UNWIND range(0, size(x.times) - 1) AS i
  RETURN min(CASE WHEN x.values[i] = 1 THEN coalesce(x.known, x.times)[i] END) AS start
}
WITH s, start, [(p)-[:HAD_STAY]->(other)-[r:DIAGNOSED]->(d)
                 WHERE (other = s OR NOT dataset.relative) AND r.known_at.epochMillis <= start | d.id] AS history
RETURN s.id AS stay, start, [
  ['no dialysis', start IS NULL],
  ['under 18', s.age < 18],
  ['end-stage kidney disease', any(code IN history WHERE code IN ['icd9/5856', 'icd10/N186'])],
  ['kidney transplant', any(code IN history WHERE code =~ 'icd9/(V420|99681)|icd10/(Z940|T861.*)')]
] AS exclusions
