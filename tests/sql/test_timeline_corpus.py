"""Slices and scheduling of public traces, against figures from Perfetto's trace processor v47."""

import csv
import re

import pytest

from support.db import CORPUS

FORMATS = CORPUS.parent / "formats"


def expected_rows():
    if not FORMATS.is_dir():
        return [pytest.param("", "", "", marks=pytest.mark.skip("../shared/formats is missing"))]
    with open(FORMATS / "EXPECTED.tsv", encoding="utf-8") as file:
        rows = list(csv.reader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        pytest.param(*row[:3], id=row[0])
        for row in rows
        if re.search(r"FROM (slice|sched)", row[1])
    ]


@pytest.mark.parametrize(("path", "sql", "result"), expected_rows())
def test_expected(open_trace, path, sql, result):
    db = open_trace(FORMATS / path, symbols="none", demangle=0)
    assert "|".join(map(str, db.row(sql))) == result


SHAPE = """
    SELECT count(DISTINCT name), count(DISTINCT category), sum(length(name)), sum(depth),
      max(depth), sum(dur = -1) FROM slice"""
ANDROID = "corpus/perfetto/perfetto_android12_cpuschedstack.pftrace"
RUNNING = """
    SELECT count(*), sum(max(dur, 0)) FROM thread_state JOIN thread USING (utid)
    WHERE tid AND state = 'Running'"""


@pytest.mark.parametrize(
    ("path", "sql", "row"),
    [
        ("formats/timeline/chrome.pftrace", SHAPE, (754, 68, 4274533, 718569, 22, 240)),
        ("formats/timeline/nested_tracks.pftrace", SHAPE, (1364, 1, 16625, 0, 0, 0)),
        ("formats/timeline/systing_sched.pftrace", SHAPE, (5, 1, 13131, 0, 0, 0)),
        ("formats/v8/chrome116_trace.json", SHAPE, (124, 17, 61751, 2616, 10, 0)),
        (ANDROID, RUNNING, (17379, 9200097600)),
    ],
)
def test_trace_processor_agrees(open_trace, corpus, path, sql, row):
    assert open_trace(corpus.parent / path, symbols="none").row(sql) == row
