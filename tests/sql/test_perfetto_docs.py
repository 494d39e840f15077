"""The examples of docs/perfetto.md print what it shows."""

import re

import pytest

from support.db import ROOT, shell

TEXT = (ROOT / "docs/perfetto.md").read_text(encoding="utf-8")
EXAMPLES = re.findall(r"```sql\n(.*?)```\n```\n(.*?)```", TEXT, re.DOTALL)


def test_every_example_shows_its_output():
    assert len(EXAMPLES) == TEXT.count("```sql") > 0


@pytest.mark.parametrize(("sql", "output"), EXAMPLES, ids=range(len(EXAMPLES)))
def test_example(sql, output):
    assert shell(sql, cwd=ROOT).stdout == output
