"""What a terminal, a spreadsheet, Markdown and a script receive."""

import csv
import io
import re
import unicodedata

import pytest
from running import DEMO, on_terminal, rows, run, write_profile

COLOUR = re.compile(r"\x1b\[\d*m")
AWKWARD = [
    "\x1b]0;title\x07\x1b[2J",
    "two\nlines\r",
    "\x9b31m\x7f\u202eevil",
    "=1+1",
    "+1",
    "-1",
    "@SUM(A1)",
    'say "a, b"',
    "a;=b",
    "a|b",
    "a\\|b",
    "`tick``s`",
    "<img src=x> [link](x) @someone #1 *bold*",
]


@pytest.fixture
def awkward(tmp_path):
    return write_profile(tmp_path / "p.pb", {name: 100 - i for i, name in enumerate(AWKWARD)})


def acts(character):
    return character != "\n" and unicodedata.category(character) in ("Cc", "Cf")


def columns(line):
    return sum(1 + (unicodedata.east_asian_width(each) == "W") for each in line)


@pytest.mark.parametrize(
    "options",
    ["top", "top --csv", "top --json", "top --markdown", "annotate -f title", "sql -q call_tree"]
    + ["annotate -f title --show-sql", "top --focus nothing\x1b[2J"],
)
def test_names_cannot_steer_a_terminal(awkward, options):
    shown = on_terminal(*options.split(), awkward, "--wide", env={"NO_COLOR": "1"})
    assert re.search(r"\\(x|u00)1b", shown)
    assert not any(map(acts, shown.replace("\r\x1b[K", "").split("\x1b[K")[-1]))


def test_json_has_names_unchanged(awkward):
    assert [row["name"] for row in rows(awkward, "--self")] == AWKWARD


def test_csv_disarms_formulas(awkward):
    text = run(awkward, "--self", "--csv").out
    names = [row["name"] for row in csv.DictReader(io.StringIO(text, newline=""))]
    assert names == [f"'{name}" if name[0] in "=+-@" else name for name in AWKWARD]
    assert ',"a;=b",' in text


def test_markdown_keeps_names_in_code_spans(awkward):
    table = run(awkward, "--self", "--markdown", "-w").out.splitlines()[4:]
    cells = [re.split(r"(?<!\\)\|", line)[1:-1] for line in table]
    assert {len(row) for row in cells} == {3}
    assert [row[2].strip() for row in cells[-4:]] == [
        r"`a\|b`",
        r"`a\\x7cb`",
        "``` `tick``s` ```",
        "`<img src=x> [link](x) @someone #1 *bold*`",
    ]


def test_values_keep_their_types():
    query = """SELECT 9007199254740993 AS i, -5 AS i, 0.1 + 0.2 AS r, 2.0 AS whole, 1e999 AS inf,
               NULL AS n, '' AS empty, x'00ff' AS blob, CAST(x'61ff' AS TEXT) AS bad"""
    assert run("sql", DEMO, "-c", query, "--json").out == (
        '[{"i": 9007199254740993, "i:1": -5, "r": 0.30000000000000004, "whole": 2.0, "inf": null,'
        ' "n": null, "empty": "", "blob": "00ff", "bad": "a\ufffd"}]\n'
    )
    assert run("sql", DEMO, "-c", query, "--csv").out == (
        "i,i,r,whole,inf,n,empty,blob,bad\n"
        '9007199254740993,-5,0.30000000000000004,2.0,,,"",00ff,a\ufffd\n'
    )


def test_colour_only_on_a_terminal():
    plain = run(DEMO).out
    coloured = on_terminal(DEMO)
    assert COLOUR.search(coloured) and not COLOUR.search(plain)
    assert COLOUR.sub("", coloured).endswith(plain)
    assert not COLOUR.search(on_terminal(DEMO, env={"NO_COLOR": "1"}))
    assert on_terminal(DEMO, env={"TERM": "dumb"}) == plain


@pytest.mark.parametrize("width", [50, 61, 80])
def test_rows_fit_the_terminal(tmp_path, width):
    names = {"start_" + "x" * 90 + "_end": 3, "関数" * 18: 2, "short": 1}
    trace = write_profile(tmp_path / "p.pb", names)
    lines = on_terminal(trace, columns=width, env={"TERM": "dumb"}).splitlines()
    assert max(map(columns, lines)) == width
    assert re.search(r"start_x*…x*_end$", lines[2])
    assert lines == run(trace, env={"COLUMNS": width}).out.splitlines()
    assert all(name in run(trace).out for name in names)
    assert all(name in on_terminal(trace, "--wide", columns=width) for name in names)


def test_names_are_short_unless_wide(tmp_path):
    name = "std::vector<int, std::allocator<int> >::push_back(int const&)"
    trace = write_profile(tmp_path / "p.pb", {name: 1})
    assert "std::vector::push_back\n" in run(trace).out
    assert name in run(trace, "-w").out


@pytest.mark.parametrize(
    "weight, unit, expected",
    [
        (1_250_000_000, "nanoseconds", "1.25 s"),
        (42_000, "microseconds", "42.0 ms"),
        (3 << 29, "bytes", "1.50 GiB"),
        (4_210_000_000, "cycles", "4.21 G cycles"),
        (12_345, "widgets", "12,345 widgets"),
    ],
)
def test_units(tmp_path, weight, unit, expected):
    trace = write_profile(tmp_path / "p.pb", {"f": weight}, ("cost", unit))
    assert run(trace).out.startswith(f"cost: {expected} in ")
