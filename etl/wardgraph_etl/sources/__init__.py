"""One module a source. Each turns its files into the staging tables and does nothing else."""
