"""eICU. A stay is a hospital admission, and its unit stays are visits. Every admission starts on the origin's date."""

from wardgraph_etl.sources.eicu.source import eicu

__all__ = ["eicu"]
