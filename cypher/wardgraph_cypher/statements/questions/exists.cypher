RETURN CASE $kind
  WHEN 'dataset' THEN EXISTS { (:Dataset {id: $id}) }
  WHEN 'model' THEN EXISTS { (:Model {id: $id}) }
  WHEN 'stay' THEN EXISTS { (:Stay {id: $id}) }
  WHEN 'term' THEN EXISTS { (:Term {id: $id, obsolete: false}) }
  ELSE true
END AS found
