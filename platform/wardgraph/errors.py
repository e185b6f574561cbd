"""The errors that callers catch."""

from wardgraph_cypher.errors import InputError, OperationalError, WardgraphError

__all__ = ["InputError", "OperationalError", "WardgraphError"]
