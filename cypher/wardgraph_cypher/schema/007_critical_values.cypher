// From this format on, a risk may be critical whatever its probability, which an earlier release would not show.
// The ledger entry makes such a release refuse the graph. The limits on INDICATES links come from the catalogue.
RETURN 7 AS format;
