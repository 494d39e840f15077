"""Every row of each EXPECTED.tsv: real traces, with results given by other tools."""

import csv

import pytest

from support.db import CORPUS

FORMATS = CORPUS.parent / "formats"


def expected_rows(folder):
    if not folder.is_dir():
        absent = pytest.mark.skip(reason=f"there is no ../shared/{folder.name}")
        return [pytest.param(None, None, id=f"{folder.name}-absent", marks=absent)]
    with open(folder / "EXPECTED.tsv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [
        pytest.param(folder, row, id=f"{folder.name}/{row['path']}:{line}")
        for line, row in enumerate(rows, 2)
    ]


@pytest.mark.parametrize("folder, row", expected_rows(CORPUS) + expected_rows(FORMATS))
def test_expected(open_trace, folder, row):
    db = open_trace(folder / row["path"], symbols="none", demangle=0)
    result = ";".join(
        "|".join("" if value is None else str(value) for value in values)
        for values in db.rows(row["query"])
    )
    assert result == row["result"], f"{row['query']}, as given by {row['given_by']}"
