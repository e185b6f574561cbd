// COVID-19 in intensive care, as in the LSTM+HGM paper. The span starts on first entering an ICU.
UNWIND $stays AS id
MATCH (s:Stay {id: id})
CALL (s) {
  WITH s, ['sars_cov_2'] AS features, null AS at
  // include: standing_values
  RETURN 1.0 IN collect(value) AS tested_positive
}
WITH s, tested_positive, head(COLLECT { MATCH (s)-[visit:IN_UNIT]->() RETURN min(visit.start) }) AS start
RETURN s.id AS stay, start, [
  ['no COVID-19 code or positive test', NOT 'icd10/U071' IN [(s)-[:DIAGNOSED]->(d) | d.id] AND NOT tested_positive],
  ['never in an ICU', start IS NULL],
  ['not ended in death or discharge', NOT EXISTS { (s)-[:OUTCOME]->() }]
] AS exclusions
