"""Times travel as epoch milliseconds: one instant then has one spelling, and so one key."""

import time
from datetime import UTC, datetime, timedelta

from wardgraph_cypher.errors import InputError

SECOND = 1_000
MINUTE = 60 * SECOND
HOUR = 60 * MINUTE
DAY = 24 * HOUR
_EPOCH = datetime(1970, 1, 1, tzinfo=UTC)


def now() -> int:
    return time.time_ns() // 1_000_000


def to_millis(moment: datetime | str) -> int:
    """A datetime or ISO 8601 text. One with no offset is UTC, like every time that is shown."""
    if isinstance(moment, str):
        try:
            moment = datetime.fromisoformat(moment)
        except ValueError:
            raise InputError(f"{moment!r} is not a time. Write it like 2026-03-01T14:00Z.") from None
    return (moment.replace(tzinfo=moment.tzinfo or UTC) - _EPOCH) // timedelta(milliseconds=1)


def to_datetime(millis: int) -> datetime:
    return _EPOCH + timedelta(milliseconds=millis)
