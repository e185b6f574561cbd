"""Repair: when files that were loaded before come again, what they give now takes the place of what they gave then.

A dataset's history stays as it was: which files came with which load, and when. `history` finds the loads that read the
same files, `revising` puts the new receipts in the old ones' places, and `rebuilding` writes each stay that this
changes again from all of its receipts.
"""
