// From this format on, a risk may be critical whatever its probability, which an earlier release would not show.
// The ledger entry makes such a release refuse the graph. The limits on INDICATES links come from the catalogue.
// A model of simulated patients no longer stands on the board of real ones.
MATCH (d:Dataset), (m:Model {id: d.scored_by})
WHERE m.simulated AND NOT d.simulated
REMOVE d.scored_by;
// Phenotypes come from adults' ranges, so a child has none.
MATCH (s:Stay)-[episode:HAS_PHENOTYPE]->()
WHERE s.age < 18
CALL (episode) { DELETE episode } IN TRANSACTIONS OF 10000 ROWS;
// An open stay with no unit came from a feed that gives none. Its hours count from admission, so it keeps its scores.
MATCH (s:Open)
WHERE NOT (s)-[:IN_UNIT]->()
SET s.icu_recorded = false;
