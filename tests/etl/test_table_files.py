"""How users' files are opened: encodings, statistical formats, folders, archives and a file a stay."""

import gzip
import zipfile
from datetime import date, datetime
from pathlib import Path

import duckdb
import pandas as pd
import pyreadstat
import pytest

from wardgraph_cypher.errors import InputError
from wardgraph_etl.catalogue import read_catalogue
from wardgraph_etl.sources.table import files, folders, read_columns, read_mapping, table
from wardgraph_etl.sources.table.cells import copy_cells, define_macros, file_number, provenance
from wardgraph_etl.sources.table.opening import open_tables
from wardgraph_etl.staging import staging_area

CATALOGUE = read_catalogue()
LABS = "stay;Creatinine (µmol/L);Temp (°C)\n1;88;37,2\n"
BY_NAME = {"*": {"id_from_file_name": "stay"}}


@pytest.fixture(autouse=True)
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def save(name, content):
    Path(name).parent.mkdir(parents=True, exist_ok=True)
    Path(name).write_bytes(content.encode() if isinstance(content, str) else content)
    return name


def opened(tables, rules=None, encoding=None):
    return open_tables(tables, read_mapping({"files": rules or {}}, None, None, encoding))


def cells(sheet, columns="* EXCLUDE line"):
    with duckdb.connect() as db:
        define_macros(db)
        copy_cells(db, sheet, "cells")
        return db.sql(f"SELECT {columns} FROM cells ORDER BY cells.line").fetchall()


def only_sheet(tables, rules=None, encoding=None):
    [sheet] = opened(tables, rules, encoding).sheets
    return sheet


@pytest.mark.parametrize("encoding", ["windows-1252", "utf-16", "utf-8-sig"])
def test_text_is_read_in_the_encoding_that_is_given(encoding):
    name = save("t.csv", LABS.encode(encoding))
    for sheet in (only_sheet(name, encoding=encoding), only_sheet(name, {"t.csv": {"encoding": encoding}}, "cp437")):
        assert sheet.header == ["stay", "Creatinine (µmol/L)", "Temp (°C)"]


def test_text_that_is_not_utf_8_is_refused_with_the_option_only_where_there_is_one():
    name = save("t.csv", LABS.encode("windows-1252"))
    with pytest.raises(InputError, match=r"not text in UTF-8.*--encoding windows-1252.*--encoding utf-16"):
        opened(name)
    with pytest.raises(InputError, match="Save it as CSV UTF-8") as refusal:
        read_columns(name, ["stay"])
    assert "--encoding" not in str(refusal.value)


@pytest.mark.parametrize(("saved", "marked"), [("utf-8-sig", "utf-8"), ("utf-16", "utf-16")])
def test_a_byte_order_mark_that_contradicts_the_encoding_is_refused(saved, marked):
    with pytest.raises(InputError, match=f"marked as {marked}.*--encoding {marked}"):
        opened(save("t.csv", LABS.encode(saved)), encoding="latin-1")


def test_a_first_line_may_name_the_separator():
    sheet = only_sheet(save("t.csv", "sep=~\r\nstay~time~a,b\r\n1~2~3,4\r\n"))
    assert cells(sheet, "*") == [(3, "1", "2", "3,4")]


STUDY = pd.DataFrame({"stay": [1.0, 2.0], "sex": [1.0, 2.0], "chol": [180.5, 999.0], "gcs": [3.0, 15.0]})
LABELS = {"sex": {1: "male", 2: "female"}, "chol": {999: "fehlt"}, "gcs": {3: "deep coma", 15: "alert"}}


@pytest.mark.parametrize(("name", "write"), [("t.sav", pyreadstat.write_sav), ("t.dta", pyreadstat.write_dta)])
def test_labels_stand_for_categories_and_never_for_measurements(name, write):
    write(STUDY, name, variable_value_labels=LABELS)
    assert cells(only_sheet(name)) == [("1", "male", "180.5", "3"), ("2", "female", None, "15")]


@pytest.mark.parametrize("name", ["t.sav", "t.zsav", "t.por", "t.dta", "t.xpt", "t.sas7bdat"])
def test_each_statistical_format_gives_its_dates_and_is_refused_if_cut(name, monkeypatch):
    monkeypatch.setattr(files, "_CELLS_A_BATCH", 6)
    moments = [datetime(2021, 3, 1, 8, minute) for minute in range(45)]  # noqa: DTZ001
    frame = pd.DataFrame({"STAY": range(45), "BORN": date(1950, 5, 1), "SEEN": moments})
    extension = Path(name).suffix[1:]
    write = getattr(pyreadstat, "write_" + {"zsav": "sav", "xpt": "xport"}.get(extension, extension))
    write(frame, name, **({"compress": True} if extension == "zsav" else {}))
    found = cells(only_sheet(name), "line, c0, c1, c2::TIMESTAMP")
    assert found == [(n + 1, str(n), "1950-05-01", moments[n]) for n in range(45)]
    whole = Path(name).read_bytes()
    for content in (whole[: len(whole) * 3 // 4 + 1], LABS):
        with pytest.raises(InputError, match="damaged"):
            cells(only_sheet(save(name, content)))


def test_values_declared_missing_are_blank_and_a_span_keeps_its_days():
    frame = pd.DataFrame({"stay": [1, 2], "hr": [80, 0], "since": [36 * 3600 + 900, 60]})
    pyreadstat.write_sav(frame, "t.sav", missing_ranges={"hr": [0]}, variable_format={"since": "TIME8"})
    assert cells(only_sheet("t.sav")) == [("1", "80", "36:15:00.000"), ("2", None, "00:01:00.000")]


def test_statas_single_precision_adds_no_digits():
    pd.DataFrame({"stay": [1], "temp": [37.2]}).astype({"temp": "float32"}).to_stata("t.dta", write_index=False)
    assert cells(only_sheet("t.dta")) == [("1", "37.2")]


def test_a_folder_and_its_archive_give_their_tables_and_say_what_was_skipped():
    frame = pd.DataFrame({"stay": [1], "age": [60], "sex": ["F"]})
    save("in/labs/march.csv.gz", gzip.compress(b"stay,time,hr\n1,2,80\n"))
    frame.to_parquet("in/a.parquet")
    pyreadstat.write_sav(frame, "in/b.sav")
    with pd.ExcelWriter("in/c.xlsx") as book:
        frame.to_excel(book, sheet_name="data", index=False)
        pd.DataFrame({"Notes": ["Exported in March"]}).to_excel(book, sheet_name="notes", index=False)
    for name in ("README.txt", "LICENSE", "mapping.toml", ".hidden.csv", "~$c.xlsx", "broken.xlsx"):
        save(f"in/{name}", b"\xff")
    save("in/none.csv", "cost,payer\n")
    with zipfile.ZipFile("in.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        for path in Path("in").rglob("*"):
            archive.write(path, path.relative_to("in"))
    for given in ("in", "in.zip"):
        found = opened(given, {"march.csv.gz": {}, "broken.xlsx": {"ignore": True}, "*": {}})
        assert [cells(sheet, "c2") for sheet in found.sheets] == [[("F",)]] * 3 + [[("80",)]]
        assert found.sheets[-1].where(2) == "labs/march.csv.gz, line 2"
        assert found.skipped == {
            **dict.fromkeys(["README.txt", "LICENSE", "mapping.toml"], "not a table"),
            **dict.fromkeys([".hidden.csv", "~$c.xlsx"], "a hidden or lock file"),
            "broken.xlsx": "ignored by the mapping",
            "c.xlsx#notes": "a sheet that holds no table",
            "none.csv": "a header and no rows",
        }


def test_a_sheet_may_be_picked_from_a_workbook_that_is_otherwise_ignored():
    with pd.ExcelWriter("t.xlsx") as book:
        for page in ("old", "new"):
            pd.DataFrame({"stay": [page], "age": [60]}).to_excel(book, sheet_name=page, index=False)
    assert only_sheet("t.xlsx", {"t.xlsx#new": {}, "*": {"ignore": True}}).name == "t.xlsx#new"


def test_folders_and_archives_have_limits(monkeypatch):
    save("empty/README.md", "Nothing")
    with pytest.raises(InputError, match="holds no table"):
        opened("empty")
    with pytest.raises(InputError, match="damaged"):
        opened(save("t.zip", LABS))
    with zipfile.ZipFile("t.zip", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive:
        archive.writestr("t.csv", bytes(100_000_001))
    with pytest.raises(InputError, match="limit of 100 times its size"):
        opened("t.zip")
    monkeypatch.setattr(folders, "MOST_FILES", 2)
    for number in range(3):
        save(f"many/{number}.csv", LABS)
    with pytest.raises(InputError, match="limit of 2 files"):
        opened("many")


def test_a_file_a_stay_is_one_sheet_whose_rows_know_their_files(monkeypatch):
    monkeypatch.setattr(files, "_CELLS_A_BATCH", 4)
    save("in/p1.psv", "hours|hr\nh|/min\n1|80\n|\n2|81\n")
    save("in/p2.psv", "hours|hr\n")
    save("in/set/p3.1.psv", "Ward 3\nhours|hr\n\nh|/min\n1|90\n")
    sheet = only_sheet("in", BY_NAME)
    assert (sheet.name, sheet.header, sheet.id_place) == ("p*.psv", ["hours", "hr", "stay"], 2)
    assert sheet.head[:2] == [["h", "/min", ""], ["1", "80", "p1"]]
    assert cells(sheet, f"c1, c2, {file_number()}, {provenance(sheet)}")[1:] == [
        ("80", "p1", 0, "p1.psv", 3),
        ("81", "p1", 0, "p1.psv", 5),
        ("90", "p3.1", 1, "set/p3.1.psv", 5),
    ]
    save("in/p4.psv", "hours|hr\nh|/min\n1|90\n2|9|1\n")
    with pytest.raises(InputError, match=r"p4\.psv, line 4 has 3 cells and the header has 2"):
        cells(only_sheet("in", BY_NAME))


def test_files_with_other_rows_of_units_are_not_joined():
    save("in/p1.csv", "hours,creatinine\nh,mg/dL\n1,1.0\n")
    save("in/p2.csv", "hours,creatinine\nh,umol/L\n1,88\n")
    assert [sheet.head[0][1] for sheet in opened("in", BY_NAME).sheets] == ["mg/dL", "umol/L"]


def test_a_few_files_with_ids_stay_apart_and_many_are_joined():
    for number in range(13):
        save(f"in/labs-{number}.csv", f"stay,time,hr\n{number},1,80\n")
    assert len(opened(["in/labs-1.csv", "in/labs-2.csv"]).sheets) == 2
    sheet = only_sheet("in")
    assert (sheet.name, len(cells(sheet))) == ("labs-*.csv", 13)


def test_a_broad_name_comes_after_the_names_that_it_would_match():
    for name in ("anna", "maria"):
        save(f"in/{name}.csv", "hours,hr\n1,80\n")
    save("in/stays.csv", "stay,age\nanna,60\n")
    assert [sheet.name for sheet in opened("in").sheets] == ["stays.csv", "*.csv"]


def test_one_file_name_in_two_folders_is_one_person_only_in_different_tables():
    save("in/north/p1.csv", "hours,hr\n1,80\n")
    save("in/south/p1.csv", "hours,hr\n1,90\n")
    by_folder = {"north/*": BY_NAME["*"], "south/*": BY_NAME["*"]}
    for rules in (BY_NAME, by_folder):
        with pytest.raises(InputError, match=r"north/p1\.csv and south/p1\.csv would both be the stay 'p1'"):
            opened("in", rules)
    save("in/south/p1.csv", "hours,lactate\n1,2\n")
    found = opened("in", by_folder).sheets
    assert [(sheet.name, *cells(sheet, "c2")) for sheet in found] == [("north/*", ("p1",)), ("south/*", ("p1",))]


def test_a_file_a_stay_is_staged_under_its_name_and_another_name_is_another_load():
    digests = []
    for name in ("p1", "p2"):
        mapping = read_mapping({"files": BY_NAME}, None, None)
        source = table(save(f"{name}.psv", "time (h)|heart rate\n1|80\n"), "d", mapping, CATALOGUE)
        with staging_area(dict(CATALOGUE)) as staging:
            source.stage(staging)
            assert staging.db.sql("SELECT stay, file, line FROM measurements").fetchall() == [(name, f"{name}.psv", 2)]
        digests.append(sorted(staging.inputs.values()))
    assert digests[0] != digests[1]
