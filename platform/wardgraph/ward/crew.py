"""The schedulers of one ward. One holds the lease, and deals each tick's stays among all that are alive.

A risk is written once whoever writes it, so a part whose scheduler dies or stalls is simply scored again.
"""

import logging
import time
from dataclasses import replace
from uuid import uuid4

from pydantic import TypeAdapter

from wardgraph.ward.risks import Tally
from wardgraph.ward.runs import schedule_key
from wardgraph.ward.scoring import Order, Scorer
from wardgraph_cypher.times import SECOND

log = logging.getLogger(__name__)

_ORDER, _TALLY = TypeAdapter(Order), TypeAdapter(Tally)


class Member:
    def __init__(self, scorer: Scorer, lease: float) -> None:
        self.leads = False
        self._scorer, self._graph, self._lease = scorer, scorer.graph, lease
        self._self = {"schedule": schedule_key(scorer.dataset, scorer.cohort), "holder": uuid4().hex}

    def report_in(self) -> bool:
        """Say that this process is alive, and take or keep the lease if it can."""
        held = bool(self._graph.write("crew/report_in", **self._self, millis=int(self._lease * SECOND)))
        if held != self.leads:
            log.info("Holding the lease" if held else "Another scheduler has the lease")
        self.leads = held
        return held

    def leave(self) -> None:
        self._graph.write("crew/leave", **self._self)

    def deal(self, order: Order) -> Tally:
        """Score one part here, and have the others scored."""
        helpers = [row["holder"] for row in self._graph.read("crew/others", **self._self)]
        own = replace(order, parts=len(helpers) + 1)
        parts = {holder: replace(own, part=part) for part, holder in enumerate(helpers, start=1)}
        texts = {holder: _ORDER.dump_json(part).decode() for holder, part in parts.items()}
        if texts:
            self._graph.write("crew/deal", parts=texts)
        start = time.monotonic()
        tally = self._scorer.carry_out(own)
        # The others get as long again as this part took, and a lease.
        deadline = time.monotonic() + (time.monotonic() - start) + self._lease
        for holder, part in parts.items():
            done = self._wait_for(holder, texts[holder], deadline)
            tally += done or replace(self._scorer.carry_out(part), scorers=0)
        return tally

    def help_out(self) -> tuple[Order, Tally] | None:
        """Score the part that was dealt to this process, if there is one."""
        for row in self._graph.read("crew/part", holder=self._self["holder"]):
            if row["part"] and not row["tally"]:
                tally = self._scorer.carry_out(order := _ORDER.validate_json(row["part"]))
                text = _TALLY.dump_json(tally).decode()
                self._graph.write("crew/hand_in", holder=self._self["holder"], part=row["part"], tally=text)
                return order, tally
        return None

    def _wait_for(self, holder: str, part: str, deadline: float) -> Tally | None:
        while (rows := self._graph.read("crew/part", holder=holder)) and rows[0]["part"] == part:
            if rows[0]["tally"]:
                return _TALLY.validate_json(rows[0]["tally"])
            if time.monotonic() > deadline:
                break
            time.sleep(0.05)
        log.warning("Another scheduler did not finish its part of the tick, so it is scored here")
        return None
