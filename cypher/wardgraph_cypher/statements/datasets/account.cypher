MATCH (run:Run {id: $run})
RETURN run.account AS account
