"""Stop a load that would drop much of a table."""

from wardgraph_etl.staging import Source, Staging


def refuse_large_losses(staging: Staging, source: Source) -> None:
    """Raise an InputError that names the likely cause, if much of any table would be dropped."""
