"""The PhysioNet/CinC Challenge 2012: one text file a stay, and one file of outcomes a set."""

import hashlib
import lzma
import re
import tarfile
import zipfile
import zlib
from collections.abc import Callable, Iterable
from functools import partial
from pathlib import Path

import pandas as pd
import pyarrow as pa

from wardgraph_cypher.errors import InputError
from wardgraph_cypher.times import MINUTE
from wardgraph_etl.sources.table import read_columns
from wardgraph_etl.staging import ON_THE_STAY, RELATIVE_ORIGIN, Source, Staging

_RECORD = re.compile(r"\d+\.txt", re.IGNORECASE)
_OUTCOMES = re.compile(r"outcomes.*\.(txt|csv)", re.IGNORECASE)
_UNITS = ["Coronary care unit", "Cardiac surgery recovery unit", "Medical ICU", "Surgical ICU"]
_LARGEST_RECORD = 1_000_000
_LARGEST_SET = 100_000_000
_MOST_FILES = 100_000


def physionet2012(path: Path) -> Source:
    """One set, as a folder or its archive, with its outcome file beside it."""
    return Source("physionet2012", "physionet2012", partial(_stage, path), relative=True)


def _stage(path: Path, staging: Staging) -> None:
    records = _read_records(path)
    digest = hashlib.sha256("".join(records[name] for name in sorted(records)).encode())
    staging.inputs[path.name] = digest.hexdigest()
    _stage_records(staging, records)
    _stage_outcomes(staging, path)


def _read_records(path: Path) -> dict[str, str]:
    """The text of each record, by file name."""
    try:
        if path.is_dir():
            return _decode(path, ((file.name, file.stat().st_size, file.read_bytes) for file in sorted(path.iterdir())))
        if path.suffix.lower() == ".zip":
            with zipfile.ZipFile(path) as zipped:
                return _decode(path, ((m.filename, m.file_size, partial(zipped.read, m)) for m in zipped.infolist()))
        with tarfile.open(path) as tarred:
            files = ((m, tarred.extractfile(m)) for m in tarred if m.isfile())
            return _decode(path, ((m.name, m.size, file.read) for m, file in files if file))
    except OSError as error:
        raise InputError(f"Cannot read {path}: {error.strerror or error}.") from None
    except zipfile.BadZipFile, tarfile.TarError, zlib.error, lzma.LZMAError, EOFError, RuntimeError, UnicodeError:
        raise InputError(f"{path} is damaged, or is not a folder, .zip or .tar.gz of records.") from None


def _decode(path: Path, members: Iterable[tuple[str, int, Callable[[], bytes]]]) -> dict[str, str]:
    texts: dict[str, str] = {}
    others, total = [], 0
    for count, (member, size, read) in enumerate(members, 1):
        name, total = Path(member).name, total + size
        if total > _LARGEST_SET or count > _MOST_FILES or (_RECORD.fullmatch(name) and size > _LARGEST_RECORD):
            raise InputError(f"{path} is over the limit of 1 MB a record, and 100 MB and 100,000 files a set.")
        if name in texts:
            raise InputError(f"{path} holds two records with the same file name.")
        if _RECORD.fullmatch(name):
            texts[name] = read().decode("utf-8-sig", errors="replace")
        else:
            others.append(member)
    if not texts:
        found = ", ".join(others[:5]) or "nothing"
        raise InputError(f"{path} should hold one set of records named like 132539.txt. Found: {found}.")
    return texts


def _stage_records(staging: Staging, records: dict[str, str]) -> None:
    staging.db.register("records", pa.table({"file": list(records), "text": list(records.values())}))
    staging.db.execute(r"""
        CREATE TEMP TABLE lines AS
        SELECT file, split_part(file, '.', 1) AS stay, line, len(cells) AS width, trim(cells[2]) AS item,
            try_cast(cells[3] AS DOUBLE) AS value,
            CASE WHEN regexp_full_match(cells[1], '\d{1,4}:[0-5]\d(:00)?')
                THEN split_part(cells[1], ':', 1)::BIGINT * 60 + split_part(cells[1], ':', 2)::BIGINT
            END AS minute
        FROM (
            SELECT file, unnest(texts) AS text, generate_subscripts(texts, 1) AS line, split(text, ',') AS cells
            FROM (SELECT file, split(translate(text, chr(13) || chr(34), ''), chr(10)) AS texts FROM records)
        )
        WHERE trim(text, ' ,') <> '' AND lower(replace(text, ' ', '')) <> 'time,parameter,value'
    """)
    _refuse_damage(staging)
    # The first height and weight describe the admission; later weights are measurements.
    staging.db.execute("""
        CREATE TEMP TABLE descriptors AS
        SELECT file, stay, item, min(line) AS line, nullif(arg_min(value, line), -1) AS value FROM lines
        WHERE minute = 0 AND item IN ('RecordID', 'Age', 'Gender', 'ICUType', 'Height', 'Weight') GROUP BY ALL
    """)
    staging.db.execute(f"""
        INSERT INTO stays BY NAME
        SELECT stay, stay AS patient, {RELATIVE_ORIGIN} AS admitted_at, file, min(line) AS line,
            max(value) FILTER (item = 'Age') AS age,
            CASE max(value) FILTER (item = 'Gender') WHEN 0 THEN 'female' WHEN 1 THEN 'male' END AS sex,
            max(value) FILTER (item = 'Height') AS height,
            max(value) FILTER (item = 'Weight') AS weight,
            -- Every record is of an ICU stay, even one that does not say which unit.
            count(*) FILTER (item = 'ICUType' AND value IN (1, 2, 3, 4)) > 0 AS icu_recorded
        FROM descriptors GROUP BY stay, file
    """)
    staging.db.execute(
        f"""
        INSERT INTO units BY NAME
        SELECT stay, $1[value::INT] AS unit, {RELATIVE_ORIGIN} AS entered_at, file, line
        FROM descriptors WHERE item = 'ICUType' AND value IN (1, 2, 3, 4)
        """,
        [_UNITS],
    )
    staging.db.execute(f"""
        INSERT INTO measurements BY NAME
        SELECT l.stay, l.item, {RELATIVE_ORIGIN} + minute * {MINUTE} AS measured_at, nullif(l.value, -1) AS value,
            file, line, CASE WHEN d.item IS NOT NULL THEN '{ON_THE_STAY}' END AS reason
        FROM lines l LEFT JOIN descriptors d USING (file, line)
    """)


def _refuse_damage(staging: Staging) -> None:
    for row in staging.rows("""
        SELECT file, line FROM lines WHERE width <> 3 OR minute IS NULL OR isfinite(value) IS NOT TRUE
        ORDER BY ALL LIMIT 1
    """):
        raise InputError(f"{row['file']}, line {row['line']} is damaged: expected HH:MM,Parameter,number.")
    for row in staging.rows("""
        SELECT file FROM records
        EXCEPT SELECT file FROM lines WHERE item = 'RecordID' AND minute = 0 AND value = try_cast(stay AS DOUBLE)
        ORDER BY ALL LIMIT 1
    """):
        raise InputError(f"{row['file']} is damaged: it has no RecordID line that matches its name.")


def _stage_outcomes(staging: Staging, path: Path) -> None:
    """Take the outcome alone. The other columns are hindsight, and their days are not reliable."""
    stays = {row["stay"] for row in staging.rows("SELECT stay FROM stays")}
    folder = path.resolve().parent
    candidates = sorted(file for file in folder.iterdir() if _OUTCOMES.fullmatch(file.name))
    letter = re.search(r"set-([a-z])\b", path.name.lower())
    named = [file for file in candidates if letter and file.stem.lower() == f"outcomes-{letter[1]}"]
    for file in named or candidates:
        outcomes = _read_outcomes(file)
        if covered := stays.intersection(outcomes["stay"]):
            if missing := stays - covered:
                raise InputError(f"{file} has no outcome for {len(missing)} records, such as {min(missing)}.")
            staging.record_input(file)
            staging.add("outcomes", outcomes)
            return
    found = ", ".join(file.name for file in candidates) or "none"
    raise InputError(f"Expected the outcome file of {path.name}, like Outcomes-a.txt, in {folder}. Found: {found}.")


def _read_outcomes(file: Path) -> pd.DataFrame:
    table = read_columns(file, ["RecordID", "In-hospital_death"])
    outcomes = pd.DataFrame(
        {
            "stay": table["RecordID"].mask(table["RecordID"] == ""),
            "outcome": table["In-hospital_death"].map({"0": "discharge", "1": "death"}),
            "file": file.name,
            "line": table.index,
        }
    )
    for line in outcomes["line"][outcomes.isna().any(axis=1)]:
        raise InputError(f"{file}, line {line} is damaged: expected a RecordID, and In-hospital_death 0 or 1.")
    return outcomes
