"""When ticks fall: on the multiples of a period, or by a crontab line. Always in UTC, so they strictly increase."""

import re
from dataclasses import dataclass
from datetime import datetime

from apscheduler.triggers.base import BaseTrigger
from cronsim import CronSim, CronSimError

from wardgraph_cypher import times
from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import DAY, HOUR, MINUTE, SECOND

_NICKNAMES = {"@hourly": "0 * * * *", "@daily": "0 0 * * *", "@weekly": "0 0 * * 0", "@monthly": "0 0 1 * *"}


@dataclass(frozen=True)
class Timetable(BaseTrigger):  # type: ignore[misc]
    """Also an APScheduler trigger. Its own cron trigger takes weekday 0 for Monday, which crontab does not."""

    text: str
    period: int | None

    @classmethod
    def every(cls, text: str) -> Timetable:
        if not (match := re.fullmatch(r"([1-9]\d{0,4}) ?([smhd])", text.strip().lower())):
            raise InputError(f"{text!r} is not a period. Write it like 30s, 15m, 1h or 1d.")
        period = int(match[1]) * {"s": SECOND, "m": MINUTE, "h": HOUR, "d": DAY}[match[2]]
        return cls(f"every {period // SECOND} s", period)

    @classmethod
    def cron(cls, text: str) -> Timetable:
        timetable = cls(_NICKNAMES.get(text.strip(), " ".join(text.split())), None)
        try:
            timetable.after(times.now())
        except (CronSimError, StopIteration) as error:
            cause = str(error) or "It never comes"
            raise InputError(f"{text!r} is not a crontab time. {cause}. Write it like '0 * * * *', in UTC.") from None
        return timetable

    def after(self, moment: int) -> int:
        if self.period:
            return (moment // self.period + 1) * self.period
        return times.to_millis(next(CronSim(self.text, times.to_datetime(moment))))

    def latest(self, moment: int) -> int:
        """The tick at or before a moment."""
        if self.period:
            return moment // self.period * self.period
        return times.to_millis(
            next(CronSim(self.text, times.to_datetime((moment // SECOND + 1) * SECOND), reverse=True))
        )

    def count(self, after: int, until: int) -> int:
        if self.period:
            return until // self.period - after // self.period
        count = 0
        while (after := self.after(after)) <= until:
            count += 1
        return count

    def get_next_fire_time(self, previous_fire_time: datetime | None, now: datetime) -> datetime:
        return times.to_datetime(self.after(times.to_millis(now)))
