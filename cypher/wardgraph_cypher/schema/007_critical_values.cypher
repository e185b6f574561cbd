// From this format on, a risk may be critical whatever its probability, which an earlier release would not show.
// The ledger entry makes such a release refuse the graph. The limits on INDICATES links come from the catalogue.
// A model of simulated patients no longer stands on the board of real ones.
MATCH (d:Dataset), (m:Model {id: d.scored_by})
WHERE m.simulated AND NOT d.simulated
REMOVE d.scored_by;
