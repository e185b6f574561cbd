"""Options that several commands take."""

import json
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import Annotated, Any, NoReturn

import typer

from wardgraph_cypher.errors import InputError

Json = Annotated[bool, typer.Option("--json", help="Print one JSON document.")]
DatasetName = Annotated[str, typer.Option(help="The dataset's name.")]
CohortName = Annotated[str | None, typer.Option(help="Narrow the dataset to this cohort.")]
AllowLoss = Annotated[bool, typer.Option("--allow-loss", help="Load even if much of a table would be dropped.")]
FeatureFile = Annotated[Path | None, typer.Option(help="A TOML file that extends the feature catalogue.")]
ModelName = Annotated[str | None, typer.Option(help="By default the promoted model, the one in use, or the only one.")]
At = Annotated[str | None, typer.Option(help="An ISO 8601 time; UTC unless it has an offset.")]
SettingList = Annotated[
    list[str] | None, typer.Option("--set", metavar="KEY=VALUE", help="Change a setting. May be repeated.")
]


def given(**options: Any) -> dict[str, Any]:
    return {key: value for key, value in options.items() if value is not None}


def pairs(texts: list[str] | None) -> dict[str, Any]:
    for text in texts or []:
        if "=" not in text:
            raise InputError(f"{text!r} should look like KEY=VALUE.")
    return dict(text.split("=", 1) for text in texts or [])


def typed_pairs(texts: list[str] | None) -> dict[str, Any]:
    """A value that reads as JSON is taken as that, and any other as text."""
    values = pairs(texts)
    for key, text in values.items():
        with suppress(ValueError):
            values[key] = json.loads(text)
    return values


def read_cypher(path: Path | None) -> str | None:
    try:
        return path.read_text(encoding="utf-8-sig") if path else None
    except OSError, ValueError:
        raise InputError(f"Cannot read {path} as a UTF-8 file of Cypher.") from None


def stop_on_signal() -> threading.Event:
    """An event that Ctrl-C or SIGTERM sets."""
    stop = threading.Event()
    # The interrupted code may hold the event's lock.
    _on_signal([signal.SIGINT, signal.SIGTERM], lambda _: threading.Thread(target=stop.set).start())
    return stop


@contextmanager
def unwinding_on_signal() -> Iterator[None]:
    """Ctrl-C, SIGTERM or a closed terminal ends the process, once the block has removed its temporary files."""
    received: list[int] = []

    def interrupt(number: int) -> None:
        received.append(number)
        raise KeyboardInterrupt

    endings = [number for number in signal.Signals if number.name in ("SIGINT", "SIGTERM", "SIGHUP")]
    _on_signal([number for number in endings if signal.getsignal(number) != signal.SIG_IGN], interrupt)
    try:
        yield
    finally:
        # Whatever was raised: DuckDB and the Neo4j driver turn an interruption into errors of their own.
        if received:
            _end_by(received[0])


def _on_signal(numbers: list[signal.Signals], react: Callable[[int], None]) -> None:
    """React to the first. Another, seconds later, ends the process; `timeout` sends two at once."""
    received: list[float] = []

    def handle(number: int, frame: object) -> None:
        received.append(time.monotonic())
        if len(received) == 1:
            react(number)
        elif received[-1] - received[0] > 2:
            _end_by(number)

    for number in numbers:
        signal.signal(number, handle)


def _end_by(number: int) -> NoReturn:
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    # A container's first process is not ended by a signal.
    sys.exit(128 + number)
