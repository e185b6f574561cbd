// Acute kidney injury that needed dialysis, as in the KGDAL paper. The span is that of the dialysis.
// It uses discharge codes and the whole span, so it can be known only afterwards.
// hindsight: yes
MATCH (dataset:Dataset {id: $dataset})
UNWIND $stays AS id
MATCH (p)-[:HAD_STAY]->(s:Stay {id: id})
CALL (s) {
  WITH s, ['crrt', 'haemodialysis', 'peritoneal_dialysis'] AS features, null AS at
  // include: standing_values
  RETURN min(CASE WHEN value = 1 THEN measured END) AS start, max(measured) AS end
}
WITH s, start, end,
     [(s)-[:DIAGNOSED]->(d) | d.id] AS codes,
     [(p)-[:HAD_STAY]->(other)-[r:DIAGNOSED]->(d)
       WHERE other = s OR (NOT dataset.relative AND r.known_at <= s.admitted_at) | d.id] AS history
RETURN s.id AS stay, start, end, [
  ['no code for acute kidney injury', none(code IN codes WHERE code =~ 'icd9/584[5-9]|icd10/N17.*')],
  ['no sign of dialysis', start IS NULL AND none(code IN codes WHERE
    code =~ 'icd9-procedure/(3995|5498)|icd10-procedure/(5A1D.*|3E1M39Z)')],
  ['under 18', s.age < 18],
  ['end-stage kidney disease', any(code IN history WHERE code IN ['icd9/5856', 'icd10/N186'])],
  ['kidney transplant', any(code IN history WHERE code =~ 'icd9/(V420|99681)|icd10/(Z940|T861.*)')],
  ['dialysis has no times', start IS NULL],
  ['dialysis spans under 72 or over 2,000 hours', NOT 72 <= (end - start) / 3600000.0 <= 2000]
] AS exclusions
