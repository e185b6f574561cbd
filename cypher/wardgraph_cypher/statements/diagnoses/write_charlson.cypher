UNWIND $rows AS row
MATCH (s:Stay {id: row[0]})
SET s.charlson_on_admission = row[1], s.charlson = row[2]
