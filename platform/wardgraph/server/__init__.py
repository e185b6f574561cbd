"""A private Neo4j for machines that have neither Docker nor Java."""
