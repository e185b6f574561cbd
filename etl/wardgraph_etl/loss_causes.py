"""Why rows are being dropped, as far as the rows themselves show, and what to do about it."""

from dataclasses import dataclass

from wardgraph_cypher.times import DAY, HOUR
from wardgraph_etl.cleaning.measurements import MISFIT, UNKNOWN_ITEM, UNKNOWN_UNIT
from wardgraph_etl.staging import BY_THE_MAPPING, Staging

NO_ID = "no stay id"
UNKNOWN_STAY = "its stay is unknown"
NOT_ADMITTED = "its stay has no admission time"
OF_IDS = (NO_ID, "no id", UNKNOWN_STAY, NOT_ADMITTED)
OUTSIDE = "outside every stay"
TOO_LATE = "after the stay ended"
NO_TIME = "no time"
NO_NAME = "no name"
NOT_BLOOD = "not measured in blood"
NO_STAY = "its patient has no stay"
BLANK = "no numeric value"
IMPOSSIBLE = "outside the possible range"

_LARGEST_ZONE_OFFSET = 14 * HOUR
_MOST_NAMED = 5

_MERGED_CELLS = "If a blank there means 'as above', as under merged cells, give the mapping fill_down = [\"COLUMN\"]."
_AS_PUBLISHED = "Use the tables as they were published, all from one release."
_FIXED_ADVICE = {
    NO_ID: f"The column of ids has blanks. {_MERGED_CELLS}",
    NO_NAME: f"The column of names has blanks. {_MERGED_CELLS}",
    NO_TIME: f"The column of times has blanks, or the wrong column is read as the time. {_MERGED_CELLS}",
    NOT_ADMITTED: "Times count from admission, so load the table of stays too, with the same ids.",
    BLANK: 'Every value is blank. If the numbers are in another column, set that one to "value" in the mapping.',
    "not a number": (
        'The cells hold text. If the numbers are in another column, set that one to "value" in the mapping. '
        "If the text is no measurement, use leave_out."
    ),
}
_OTHER_ADVICE = "Look at that line, and mend the file or its mapping."

# An id without its blanks, its letter case and its leading zeros; and the digits of an id.
_SPELLING = r"regexp_replace(regexp_replace(lower({0}), '\s', '', 'g'), '(^|\D)0+(\d)', '\1\2', 'g')".format
_DIGITS = r"nullif(ltrim(regexp_replace({0}, '\D', '', 'g'), '0'), '')".format


@dataclass(frozen=True)
class Tally:
    """Rows of one table that meet the same fate. With no `reason`, they are stored.

    `files` is a file, or a pattern for several. `part` is the feature of a measurement, or the outcome of an outcome.
    """

    table: str
    files: str
    reason: str | None
    part: str | None
    item: str | None
    unit: str | None
    hint: str | None
    has_number: bool | None
    rows: int
    example: str


def likely_cause(staging: Staging, tallies: list[Tally], has_mapping: bool) -> str:
    """Give the cause and the fix for rows that share a table, files and a reason. The largest tally comes first."""
    reason = tallies[0].reason or ""
    if reason == UNKNOWN_ITEM:
        return _about_unknown_items(tallies, has_mapping)
    if reason in (UNKNOWN_UNIT, MISFIT, IMPOSSIBLE):
        return _about_units(staging, tallies, has_mapping)
    if reason in (UNKNOWN_STAY, NOT_ADMITTED, OUTSIDE) and (advice := _about_ids(staging, tallies[0], has_mapping)):
        return advice
    if reason in (OUTSIDE, TOO_LATE):
        return _about_times(staging, tallies[0]) if has_mapping else f"The times do not fit the stays. {_AS_PUBLISHED}"
    return _FIXED_ADVICE.get(reason, _OTHER_ADVICE) if has_mapping else _AS_PUBLISHED


def has_respelled_id(staging: Staging, tallies: list[Tally]) -> bool:
    """Say whether a dropped row's id is a stay's but for leading zeros, letter case or blanks. That is never chance."""
    _collect_unknown_ids(staging, tallies[0], "stay")
    return _first_match(staging, "stay", _SPELLING("unknown.id"), _SPELLING("stay")) is not None


def _about_unknown_items(tallies: list[Tally], has_mapping: bool) -> str:
    names = _some([repr(tally.item) for tally in tallies])
    rename = "Say in the mapping which feature each is, under names or columns, or add" if has_mapping else "Add"
    return f"The commonest unknown items are {names}. {rename} them to the catalogue with --features FILE."


def _about_units(staging: Staging, tallies: list[Tally], has_mapping: bool) -> str:
    if tallies[0].reason == MISFIT:
        cause = f"The values have no unit: {_some([f'is {tally.hint}' for tally in tallies])}"
    else:
        readings = [_describe_reading(staging, tally) for tally in tallies]
        doubt = "The unit is not known" if tallies[0].reason == UNKNOWN_UNIT else "The unit or the feature may be wrong"
        cause = f"{doubt}: {_some(readings)}."
    fix = "Give the right unit in the mapping, or add" if has_mapping else "Add"
    return f"{cause} {fix} a conversion with --features FILE."


def _describe_reading(staging: Staging, tally: Tally) -> str:
    feature = staging.catalogue[str(tally.part)]
    given = f"{feature.id} in {tally.unit!r}" if tally.unit else f"{feature.id} with no unit"
    if tally.reason == UNKNOWN_UNIT:
        return f"{given} (stored in {feature.unit})"
    lowest, highest = feature.possible
    return f"{given} (possible from {lowest:g} to {highest:g} {feature.unit})"


def _about_ids(staging: Staging, tally: Tally, has_mapping: bool) -> str | None:
    """Look for the ids that the rows may have meant. Return None if the ids are not at fault."""
    role, other_role = ("patient", "stay") if tally.reason == OUTSIDE else ("stay", "patient")
    _collect_unknown_ids(staging, tally, role)
    alike = "Write the ids alike in every table."
    if match := _first_match(staging, role, _SPELLING("unknown.id"), _SPELLING(role)):
        return f"{match[0]} may be {role} {match[1]}: they differ only in leading zeros, letter case or blanks. {alike}"
    if match := _first_match(staging, other_role, "unknown.id", other_role):
        fix = f'If that column holds such ids, set it to "{other_role}" in the mapping.' if has_mapping else alike
        return f"{match[0]} is not the id of a {role}, but of a {other_role}. {fix}"
    if match := _first_match(staging, role, _DIGITS("unknown.id"), _DIGITS(role)):
        return f"{match[0]} may be {role} {match[1]}: they have the same digits. {alike}"
    if tally.reason != UNKNOWN_STAY and not (tally.reason == OUTSIDE and staging.rows("FROM unknown_ids LIMIT 1")):
        return None
    if not has_mapping:
        return f"The tables may be of different patients. {_AS_PUBLISHED}"
    spare = (
        " If the table covers more stays on purpose, give it adds_stays = false." if tally.table == "outcomes" else ""
    )
    return f"The tables may be of different patients, or use different ids. Load the table of those stays too.{spare}"


def _collect_unknown_ids(staging: Staging, tally: Tally, role: str) -> None:
    """Create `unknown_ids`: the ids of stays or patients that some files use and no stay has."""
    staging.db.execute(
        f"""
        CREATE OR REPLACE TEMP TABLE unknown_ids AS
        SELECT DISTINCT {role} AS id FROM {tally.table} JOIN file_groups USING (file)
        WHERE files = ? AND NOT starts_with(coalesce(reason, ''), ?) AND {role} NOT IN (SELECT {role} FROM kept_stays)
        """,
        [tally.files, BY_THE_MAPPING],
    )


def _first_match(staging: Staging, role: str, unknown_key: str, known_key: str) -> tuple[str, str] | None:
    """Return an unknown id and a known one whose keys agree, both ready to print."""
    matches = staging.rows(f"""
        SELECT unknown.id, {role} AS known FROM unknown_ids unknown JOIN kept_stays ON {unknown_key} = {known_key}
        ORDER BY ALL LIMIT 1
    """)
    return (_show_id(matches[0]["id"]), _show_id(matches[0]["known"])) if matches else None


def _show_id(text: str) -> str:
    return text if text.isalnum() else repr(text)


def _about_times(staging: Staging, tally: Tally) -> str:
    """Try the usual mistakes, and name the first that would put most of the rows within their stays."""
    owner = "stay" if tally.reason == TOO_LATE else "patient"
    [shares] = staging.rows(
        f"""
        WITH lost AS (
            SELECT DISTINCT {owner}, measured_at, strftime(epoch_ms(measured_at), '%Y-%m-%d %H:%M') AS written,
                epoch_ms(try_strptime(written, '%Y-%d-%m %H:%M')) AS swapped
            FROM measurements SEMI JOIN (
                SELECT file, line FROM judged JOIN file_groups USING (file) WHERE files = ? AND verdict = ?
            ) USING (file, line)
        ), tried AS (
            SELECT bool_or(measured_at - ended_at BETWEEN 0 AND {DAY}) AS on_last_day,
                bool_or(measured_at - ended_at BETWEEN 0 AND {_LARGEST_ZONE_OFFSET}) AS just_after,
                bool_or(swapped BETWEEN admitted_at AND coalesce(ended_at, swapped)) AS fits_swapped
            FROM lost JOIN kept_stays USING ({owner}) GROUP BY {owner}, measured_at
        )
        SELECT avg(on_last_day::INT) AS on_last_day, avg(just_after::INT) AS just_after,
            avg(fits_swapped::INT) AS fits_swapped,
            (SELECT count(DISTINCT ended_at % {DAY}) = 1 AND (count(ended_at) > 1 OR min(ended_at) % {DAY} = 0)
                FROM kept_stays) AS ends_at_one_time
        FROM tried
        """,
        [tally.files, tally.reason],
    )
    most = {name for name, share in shares.items() if share and share > 1 / 2}
    if {"on_last_day", "ends_at_one_time"} <= most:
        return (
            "Every stay ends at the same time of day, such as midnight, so the ends may be only dates. "
            "Write them with no time, or give the real times."
        )
    if "just_after" in most:
        return "Most are a few hours after their stay. If the tables' time zones differ, give each its own timezone."
    if "fits_swapped" in most:
        return 'Most would fit with day and month swapped. Give the mapping dates = "day first" or "month first".'
    return (
        "Check that the right column ends each stay, and the mapping's timezone, time_unit and dates (the order of "
        "day and month). The table may also cover time out of hospital."
    )


def _some(names: list[str]) -> str:
    distinct = list(dict.fromkeys(names))
    others = len(distinct) - _MOST_NAMED
    return ", ".join(distinct[:_MOST_NAMED]) + (f" and {others:,} more" if others > 0 else "")
