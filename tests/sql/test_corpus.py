"""Every row of the corpus's EXPECTED.tsv: real traces, with results given by other tools."""

import csv

import pytest

from support.db import CORPUS


def expected_rows():
    if not CORPUS.is_dir():
        return [pytest.param(None, id="absent")]
    with open(CORPUS / "EXPECTED.tsv", newline="", encoding="utf-8") as file:
        rows = list(csv.DictReader(file, delimiter="\t", quoting=csv.QUOTE_NONE))
    return [pytest.param(row, id=f"{row['path']}:{line}") for line, row in enumerate(rows, 2)]


@pytest.mark.parametrize("row", expected_rows())
def test_expected(corpus, open_trace, row):
    db = open_trace(corpus / row["path"], symbols="none", demangle=0)
    result = ";".join(
        "|".join("" if value is None else str(value) for value in values)
        for values in db.rows(row["query"])
    )
    assert result == row["result"], f"{row['query']}, as given by {row['given_by']}"
