// The mark keeps a half-deleted dataset out of use. Deleting it all supersedes deleting one patient.
MATCH (d:Dataset {id: $dataset})
SET d.deleting = CASE
  WHEN $target = $dataset THEN $target
  WHEN EXISTS { (:Patient {id: $target}) } THEN coalesce(d.deleting, $target)
  ELSE d.deleting
END
RETURN d.deleting AS target
