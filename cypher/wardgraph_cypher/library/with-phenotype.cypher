// Who had any phenotype under an HPO term during a period?
// $term: term The HPO id, such as HP:0003111 for any electrolyte abnormality
// $since: time? The start of the period; by default, 24 hours before its end
// $until: time? The end of the period; by default, now
// $dataset: dataset? Only this dataset
// $limit: integer=1000 How many rows
WITH coalesce(datetime($until), datetime()) AS until
WITH until, coalesce(datetime($since), until - duration('PT24H')) AS since
MATCH (:Term {id: $term})<-[:IS_A*0..]-(t)
WITH DISTINCT since, until, t
MATCH (t)<-[episode:HAS_PHENOTYPE]-(s)
WHERE episode.onset < until AND coalesce(episode.end, until) > since AND ($dataset IS NULL OR s.dataset = $dataset)
RETURN s.id AS stay, collect(DISTINCT t.name) AS phenotypes, min(episode.onset) AS onset, s.simulated AS simulated
ORDER BY stay
LIMIT $limit
