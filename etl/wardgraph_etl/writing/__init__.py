"""Cleaned tables into the graph. Writing the same rows again changes nothing."""
