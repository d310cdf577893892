import contextlib
import csv
import io

import pytest
from hypothesis import given
from hypothesis import strategies as st

from objnav.analysis.reports.reported import MAX_BYTES, read_reported
from objnav.core.errors import DataError
from tests.analysis.packing.helpers import objnav

HEADINGS = "method,dataset,split,success,spl,source,settings\n"
ROW = "Méthode,hm3d_v1,val,52.5,30.4,Table 1,standard\n"


def read(folder, text):
    (folder / "papers.csv").write_bytes(text if isinstance(text, bytes) else text.encode())
    return [
        (
            each.method,
            each.data,
            each.source,
            each.settings,
            {m.name: round(v, 9) for m, v in each.scores.items()},
        )
        for each in read_reported(folder / "papers.csv")
    ]


@pytest.mark.parametrize(
    "text",
    [
        HEADINGS + ROW,
        "\ufeff" + (HEADINGS + ROW).replace("\n", "\r\n"),
        (HEADINGS + ROW).replace("\n", "\r"),
        "sep=;\n" + (HEADINGS + ROW).replace(",", ";").replace(".", ","),
        (HEADINGS + ROW).replace(",", "\t"),
        (HEADINGS + ROW).replace(",", " , "),
        "Results, by method,,\n,,,\n" + (HEADINGS + "\n" + ROW + ",,,,,,\n" + HEADINGS).replace("\n", ",,\n"),
        HEADINGS + ROW.replace("52.5,30.4", '"52,5 %",30.40%'),
        HEADINGS + ROW.replace("52.5,30.4", "0.525,.304"),
        HEADINGS + ROW.replace("52.5,30.4", "52.5%,0.304"),
        HEADINGS + ROW.replace("hm3d_v1,val", "HM3D v1,Val"),
        "Year,Method,Corpus,Split,SR (%) ↑,SPL,Source,Settings,DTG (m)\n2024," + ROW.replace("\n", ",–"),
    ],
)
def test_a_file_is_read_as_spreadsheets_save_it(tmp_path, text):
    assert read(tmp_path, text) == [
        ("Méthode", "hm3d_v1 val", "Table 1", "standard", {"success": 0.525, "spl": 0.304})
    ]


def test_a_small_percentage_needs_its_sign(tmp_path):
    small = "random,hm3d_v1,val,0.4,0,Table 1,standard\n"
    with pytest.raises(DataError, match=r"line 3: success is 0\.4, but .* as 0\.4% or as 40%"):
        read(tmp_path, HEADINGS + ROW + small)
    assert read(tmp_path, HEADINGS.replace("success", "success (%)") + small)[0][-1]["success"] == 0.004


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (ROW, "no column named method"),
        (HEADINGS.replace(",source", ""), "line 1: There is no column named source"),
        (HEADINGS.replace(",spl,", ",SR,"), "Two columns hold success"),
        (HEADINGS.replace("success,spl", "a,b"), "no column for a metric"),
        (HEADINGS + ROW.replace("Table 1", ""), "line 2: The cell for source is empty"),
        (HEADINGS + ROW.replace("Table 1", "Table 1, row 2"), "more values than headings"),
        (HEADINGS + ROW.replace("Table 1", '"Table 1') + ROW, "quote"),
        (HEADINGS + ROW.replace("hm3d_v1", "hm3d"), "Unknown dataset 'hm3d'"),
        (HEADINGS + ROW.replace("val", "test"), "Unknown split"),
        (HEADINGS + ROW.replace("52.5", "52.5 ± 1"), "Write only a number"),
        (HEADINGS + ROW.replace("30.4", "0.304"), "as 0.304% or as 30.4%"),
        (HEADINGS + ROW.replace("52.5", "525"), "over 100%"),
        (HEADINGS + ROW.replace("52.5", "5.25"), "SPL is above success"),
        (HEADINGS + ROW.replace("52.5,30.4", ","), "no score"),
        (HEADINGS.replace(",spl,", ",ndtw,") + ROW, "has no metric ndtw"),
        (HEADINGS.replace(",spl,", ",NE,") + ROW.replace("30.4", '"1,234"'), "ambiguous"),
        ((HEADINGS + ROW).encode("cp1252"), "save it as CSV UTF-8"),
        (" " * (MAX_BYTES + 1), "over 1 MiB"),
    ],
    ids=lambda value: f"{value!s:.30}",
)
def test_a_bad_file_gets_one_message(tmp_path, text, message):
    with pytest.raises(DataError, match=message):
        read(tmp_path, text)


@given(st.integers(0, len(HEADINGS + ROW)), st.text(',;\t"\r\n%.e019\0 x', max_size=6))
def test_any_insertion_is_read_or_refused(tmp_path_factory, place, inserted):
    text = HEADINGS + ROW
    with contextlib.suppress(DataError):
        for *_, scores in read(tmp_path_factory.getbasetemp(), text[:place] + inserted + text[place:]):
            assert all(0 <= score <= 1 for score in scores.values())


def test_the_papers_table_marks_reported_rows(oracle_run, tmp_path):
    other = "Méthode,sample,val,{},,https://example.org,{}\n"
    (tmp_path / "p.csv").write_text(
        HEADINGS + ROW + other.format(40, "hfov 90") + other.format(41, "own"), "utf-8"
    )
    command = ("report", oracle_run.folder, "--no-html", "--table", "paper", "--papers", tmp_path / "p.csv")
    rows = list(csv.DictReader(io.StringIO(objnav(*command, "--format", "csv").output)))
    assert [(row["method"], row["sample val success"], row["hm3d_v1 val success"]) for row in rows] == [
        ("oracle", "1.0", ""),
        ("Méthode (reported, not verified)", "0.4", "0.525"),
        ("Méthode (reported, not verified)", "0.41", ""),
    ]
    assert "Reported in Table 1, and not verified. Settings: standard" in objnav(*command).output
    assert objnav("report", oracle_run.folder, "--papers", tmp_path / "p.csv").exit_code == 2
