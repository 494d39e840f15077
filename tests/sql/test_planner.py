"""Look-ups, ranges, order and joins give what SQLite gives on an ordinary table."""

import random
import re
from collections import Counter

import pytest

from support import scenes
from support.db import quote

ODD_VALUES = [
    *["NULL", "''", "'abc'", "'1abc'", "' 2 '", "'1e1'", "'0x1'", "'3.0'", "'2.5'", "x'31'", "x''"],
    *["0", "-1", "1.5", "-0.5", "2.0", "-0.0", "10", "4294967295", "4294967296", "65535"],
    *["9223372036854775807", "-9223372036854775808", "9223372036854775808", "1e19", "-1e19"],
    *["9007199254740992.0", "9e999", "-9e999", "'parse' || char(0)", "'PARSE'", "'read  '"],
    *["CAST(2 AS TEXT)", "CAST('10' AS INTEGER)", "CAST(9 AS REAL)", "CAST('1e2' AS NUMERIC)"],
]
OPERATORS = ["=", "=", "<", "<=", ">", ">=", "!=", "IS", "IS NOT"]


class Twins:
    """A trace's tables in `temp`, and ordinary copies of them in `main`."""

    def __init__(self, open_trace, data):
        original, self.db, self.columns = open_trace(data), open_trace(data), {}
        for table, rows in scenes.contents(original).items():
            if 0 < len(rows) < 2000:
                info = original.rows(f"PRAGMA table_info({table})")
                self.columns[table] = [f'"{name}"' for _, name, *_ in info]
                declared = ", ".join(f'"{name}" {kind}' for _, name, kind, *_ in info)
                self.db.execute(f"CREATE TABLE main.{table}({declared})")
                marks = ", ".join("?" * len(info))
                self.db.executemany(f"INSERT INTO main.{table} VALUES ({marks})", rows)

    def check(self, sql, ordered=False):
        """`@` in `sql` stands for the schema."""
        ours, theirs = (self.db.rows(re.sub(r"@(?=\.)", s, sql)) for s in ("temp", "main"))
        assert ours == theirs if ordered else Counter(ours) == Counter(theirs), sql
        return ours


class Questions:
    def __init__(self, twins, seed):
        self.twins, self.rng = twins, random.Random(seed)

    def table(self):
        return self.rng.choice(list(self.twins.columns))

    def column(self, table):
        return self.rng.choice(self.twins.columns[table])

    def operand(self, table, column):
        if self.rng.random() < 0.3:
            return self.rng.choice(ODD_VALUES)
        value = self.rng.choice(self.twins.db.column(f"SELECT quote({column}) FROM main.{table}"))
        if value[0] in "'NX":
            return value if len(value) < 200 else "'<'"
        return self.rng.choice([value, value, quote(value), f"{value} + 0.5", f"{value} * 1.0"])

    def condition(self, table, alias="a"):
        column, dice = self.column(table), self.rng.random()
        first, second, third = (self.operand(table, column) for _ in range(3))
        column = f"{alias}.{column}" + self.collation()
        if dice < 0.15:
            return f"{column} {self.rng.choice(['', '', 'NOT'])} IN ({first}, {second}, {third})"
        if dice < 0.25:
            return f"{column} BETWEEN {first} AND {second}"
        if dice < 0.32:
            return f"{column} {self.rng.choice(['IS NULL', 'NOT NULL'])}"
        if dice < 0.4:
            return f"({column} = {first} OR {self.condition(table, alias)})"
        return f"{column} {self.rng.choice(OPERATORS)} {first}"

    def collation(self):
        return self.rng.choice([""] * 10 + [" COLLATE NOCASE", " COLLATE RTRIM"])

    def where(self, table):
        return " AND ".join(self.condition(table) for _ in range(self.rng.randrange(3))) or "1"

    def direction(self):
        return self.rng.choice(["", "", " DESC", " DESC", " NULLS LAST", " DESC NULLS FIRST"])

    def filtering(self):
        table = self.table()
        return f"SELECT * FROM @.{table} a WHERE {self.where(table)}", False

    def ordering(self):
        table = self.table()
        keys = [self.column(table) for _ in range(self.rng.choice([1, 1, 2]))]
        order = ", ".join(key + self.direction() for key in keys)
        limit = self.rng.choice(["", "LIMIT 3", "LIMIT 5 OFFSET 2", "LIMIT -1 OFFSET 7"])
        source = f"@.{table} a WHERE {self.where(table)}"
        return f"SELECT {', '.join(keys)} FROM {source} ORDER BY {order} {limit}", True

    def limiting(self):
        table = self.table()
        source = f"@.{table} a WHERE {self.where(table)}"
        return f"SELECT count(*) FROM (SELECT * FROM {source} LIMIT 9 OFFSET 3)", True

    def grouping(self):
        table = self.table()
        key, other = self.column(table), self.column(table)
        source = f"@.{table} a WHERE {self.where(table)}"
        forms = [
            f"SELECT {key}, count(*), max({other}) FROM {source} GROUP BY 1",
            f"SELECT {key}, count(*) FROM {source} GROUP BY 1 ORDER BY 2 DESC",
            f"SELECT {key}, {other}, count(*) FROM {source} GROUP BY 1, 2",
            f"SELECT count(*) FROM {source} GROUP BY {key} COLLATE NOCASE",
            f"SELECT DISTINCT {key} FROM {source}",
            f"SELECT min({key}) FROM {source}",
            f"SELECT max({key}) FROM {source}",
        ]
        return self.rng.choice(forms), False

    def joining(self):
        left, right = self.table(), self.table()
        near, far = self.column(left), self.column(right)
        join = self.rng.choice(["JOIN", "LEFT JOIN", "CROSS JOIN"])
        operator = self.rng.choice(["=", "=", "=", "IS", "<"])
        forms = [
            f"""SELECT a.{near}, count(*), min(b.{self.column(right)}) FROM @.{left} a
                {join} @.{right} b ON b.{far} {operator} a.{near}
                WHERE {self.where(left)} GROUP BY 1""",
            f"""SELECT * FROM @.{left} a WHERE {self.where(left)}
                AND {near} IN (SELECT {far} FROM @.{right} b WHERE {self.condition(right, "b")})""",
        ]
        return self.rng.choice(forms), False


@pytest.mark.parametrize("seed", range(8))
def test_random_queries_in_any_order(open_trace, tmp_path, seed):
    twins = Twins(open_trace, scenes.busy(tmp_path, seed, count=120))
    assert len(twins.columns) > 18
    ask = Questions(twins, seed)
    kinds = [ask.filtering, ask.ordering, ask.limiting, ask.grouping, ask.joining]
    answers = [twins.check(*ask.rng.choice(kinds)()) for _ in range(600)]
    assert sum(map(bool, answers)) > 300


@pytest.mark.parametrize(
    "table, column",
    [
        ("perf_sample", "id"),
        ("perf_sample", "ts"),
        ("perf_sample", "cpu"),
        ("perf_sample", "data_address"),
        ("stack_profile_frame", "name"),
        ("callsite_frame", "callsite_id"),
        ("profile_function", "total_percent"),
    ],
)
def test_sqlites_comparison_rules(open_trace, tmp_path, table, column):
    twins = Twins(open_trace, scenes.busy(tmp_path, count=120))
    for value in ODD_VALUES:
        for operator in sorted(set(OPERATORS)):
            twins.check(f"SELECT * FROM @.{table} WHERE {column} {operator} {value}")
        twins.check(f"SELECT * FROM @.{table} WHERE {column} IN ({value}, 2, '2', 2.0)")
        # SQLite itself re-checks a virtual table's IN with the text column's affinity, where an
        # ordinary table gets the subquery's numeric one.
        if column != "name" or "AS NUMERIC" not in value:
            twins.check(f"SELECT * FROM @.{table} WHERE {column} IN (SELECT {value})")


def test_bound_text_compares_as_a_number(open_trace):
    db = open_trace(scenes.plain(103))
    assert db.column("SELECT id FROM perf_sample WHERE id > ?", "100") == [101, 102]
    assert db.column("SELECT id FROM perf_sample WHERE rowid = ?", "7") == [7]
    for nothing in ("abc", None, 1.5, b"1"):
        assert db.column("SELECT id FROM perf_sample WHERE id = ?", nothing) == []


def plan(db, sql):
    return [row[3] for row in db.rows(f"EXPLAIN QUERY PLAN {sql}")]


@pytest.mark.parametrize(
    "sql",
    [
        "SELECT * FROM perf_sample ORDER BY id DESC",
        "SELECT * FROM perf_sample ORDER BY ts",
        "SELECT * FROM stack_sample WHERE ts > 5 ORDER BY ts DESC",
        "SELECT utid, count(*) FROM perf_sample GROUP BY utid",
        "SELECT frame_id, count(*) FROM stack_profile_callsite GROUP BY 1 ORDER BY 1 DESC",
        """SELECT f.name, count(*) FROM perf_sample s
           JOIN stack_profile_callsite c ON c.id = s.callsite_id
           JOIN stack_profile_frame f ON f.id = c.frame_id GROUP BY f.name""",
    ],
)
def test_tables_deliver_the_order(open_trace, sql):
    assert not [step for step in plan(open_trace(scenes.plain(3000)), sql) if "B-TREE" in step]


@pytest.mark.parametrize(
    "join",
    [
        "perf_sample s JOIN stack_profile_callsite c ON c.id = s.callsite_id",
        "stack_profile_callsite c CROSS JOIN perf_sample s ON c.id = s.callsite_id",
        "stack_profile_callsite a JOIN stack_profile_callsite b ON b.parent_id = a.id",
        "stack_profile_frame f CROSS JOIN stack_profile_callsite c ON c.frame_id = f.id",
        "perf_sample JOIN callsite_frame USING (callsite_id)",
        "perf_sample a JOIN stack_sample b ON b.ts BETWEEN a.ts AND a.ts + 1000",
        "perf_sample WHERE callsite_id IN (SELECT id FROM stack_profile_callsite)",
    ],
)
def test_joins_are_not_quadratic(open_trace, join):
    db, thousands = open_trace(scenes.plain(3000, depth=2)), []
    db.rows("SELECT * FROM stats")
    db.set_progress_handler(lambda: thousands.append(1), 1000)
    assert db.value(f"SELECT count(*) FROM {join}") > 900
    assert len(thousands) < 300
