// Which of these mappings each load was read with. An account lists its mapping's digest among its inputs.
MATCH (:Dataset {id: $dataset})<-[:LOADED]-(run:Run)
WHERE any(digest IN $digests WHERE run.account CONTAINS digest)
RETURN run.id AS id, run.files AS files
