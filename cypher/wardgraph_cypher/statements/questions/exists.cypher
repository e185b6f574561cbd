RETURN CASE $kind
  WHEN 'dataset' THEN EXISTS { (:Dataset {id: $id}) }
  WHEN 'model' THEN EXISTS { (:Model {id: $id}) }
  WHEN 'stay' THEN EXISTS { (:Stay {id: $id}) }
  WHEN 'term' THEN EXISTS { (:Term {id: $id, obsolete: false}) }
  WHEN 'feature' THEN EXISTS { (:Feature {id: $id}) }
  WHEN 'cohort' THEN EXISTS { (:Cohort {name: $id}) }
  WHEN 'horizon' THEN EXISTS { (m:Model) WHERE $id IN m.horizons }
  ELSE true
END AS found
