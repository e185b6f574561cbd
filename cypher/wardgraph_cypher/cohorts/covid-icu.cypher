// COVID-19 in intensive care, as in the LSTM+HGM paper. The span starts on first entering an ICU.
UNWIND $stays AS id
MATCH (s:Stay {id: id})
WITH s, head(COLLECT { MATCH (s)-[visit:IN_UNIT]->() RETURN min(visit.start) }) AS start
RETURN s.id AS stay, start, [
  ['no COVID-19 code or positive test', NOT 'icd10/U071' IN [(s)-[:DIAGNOSED]->(d) | d.id]
    AND NOT EXISTS { (s)-[:MEASURED]->(x WHERE x.feature = 'sars_cov_2' AND 1.0 IN x.values) }],
  ['never in an ICU', start IS NULL],
  ['not ended in death or discharge', NOT EXISTS { (s)-[:OUTCOME]->() }]
] AS exclusions
