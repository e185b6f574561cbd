"""The graph: its connection, its migrations and every Cypher statement."""
