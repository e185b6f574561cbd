"""Scoring a ward: risks, ticks, the inbox, the scheduler, and what watches them."""
