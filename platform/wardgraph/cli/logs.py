"""Progress on standard error: plain lines for a person, or a JSON object a line for a service."""

import json
import logging
from datetime import UTC, datetime

_HANDLER = logging.StreamHandler()


class _JsonLines(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {"time": datetime.fromtimestamp(record.created, UTC), "level": record.levelname.lower()}
        line |= {"message": record.getMessage()} | getattr(record, "facts", {})
        return json.dumps(line, default=datetime.isoformat)


def log_progress() -> None:
    for package in ("wardgraph", "wardgraph_etl"):
        logging.getLogger(package).addHandler(_HANDLER)
        logging.getLogger(package).setLevel(logging.INFO)


def quieten_loads() -> None:
    """A feed has many small loads, and a warning about a file can quote it."""
    logging.getLogger("wardgraph_etl").setLevel(logging.ERROR)


def log_as_service() -> None:
    quieten_loads()
    _HANDLER.setFormatter(_JsonLines())
