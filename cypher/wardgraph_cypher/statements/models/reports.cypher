MATCH (m:Model)
RETURN m.id AS model, m.report AS report
