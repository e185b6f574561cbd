"""Several models on the same patients, judged in pairs, with a report."""
