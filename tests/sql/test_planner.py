"""Look-ups, ranges, order and joins give what SQLite gives on an ordinary table."""

import sqlite3
from itertools import combinations

import pytest

from support import scenes
from support.program import Program
from support.twins import ODD_VALUES, OPERATORS, Questions, Twins


@pytest.mark.parametrize("seed", range(8))
def test_random_queries_in_any_order(open_trace, tmp_path, seed):
    twins = Twins(open_trace, scenes.busy(tmp_path, seed, count=120))
    assert len(twins.columns) > 18
    ask = Questions(twins, seed)
    kinds = [ask.filtering, ask.ordering, ask.limiting, ask.grouping, ask.joining]
    kinds += [ask.alternatives, ask.several_keys, ask.searching]
    answers = [twins.check(*ask.rng.choice(kinds)()) for _ in range(800)]
    assert sum(map(bool, answers)) > 400


def test_paging_through_ties_gives_each_row_once(open_trace, tmp_path):
    twins = Twins(open_trace, scenes.busy(tmp_path, count=120))
    for table, columns in twins.columns.items():
        for column in columns:
            for direction in "", "DESC":
                order = f"{column} {direction}, rowid"
                expected = twins.db.column(f"SELECT rowid FROM main.{table} ORDER BY {order}")
                size = len(expected) // 3 + 1
                assert twins.page(table, column, direction, size) == expected, (table, order)


@pytest.mark.parametrize("where", ["cpu IN (2, 0, 1)", "period = 9", "ts > 9000 AND cpu = 1"])
def test_paging_through_ties_with_a_filter(open_trace, tmp_path, where):
    twins = Twins(open_trace, scenes.busy(tmp_path))
    query = f"SELECT rowid FROM main.perf_sample WHERE {where} ORDER BY event_id DESC, rowid"
    expected = twins.db.column(query)
    assert twins.page("perf_sample", "event_id", True, 5, where) == expected != []


def test_a_running_query_keeps_its_index_among_many(open_trace, tmp_path):
    twins = Twins(open_trace, scenes.busy(tmp_path))
    query = "SELECT id FROM @.perf_sample WHERE cpu = 1 AND cpu_mode = 'user' ORDER BY ts"
    expected, running = twins.check(query, ordered=True), twins.db.execute(twins.ours(query))
    for _ in range(2):
        for pair in combinations(twins.columns["perf_sample"][1:9], 2):
            join = f"@.perf_sample a CROSS JOIN @.perf_sample b USING ({', '.join(pair)})"
            twins.check(f"SELECT a.id, b.id FROM {join} WHERE a.id < 3")
    assert running.fetchall() == expected and len(expected) > 20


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


# Arguments and OR


@pytest.fixture
def program(open_trace, tmp_path):
    stacks = ["main run a", "main run b", "main run b", "main idle", "main a run"]
    built = Program(tmp_path)
    for stack in stacks:
        built.run(stack)
    return open_trace(built)


FIRST = "(SELECT sample_set(callsite_id) FROM perf_sample WHERE id = 0)"
AROUND_RUN = "(caller = 'run' OR callee = 'run')"


@pytest.mark.parametrize(
    "source, count",
    [
        (f"profile_call(NULL, 1) WHERE {AROUND_RUN}", 4),
        (f"profile_call({FIRST}) WHERE {AROUND_RUN}", 2),
        (f"profile_call WHERE {AROUND_RUN} AND sample_set = {FIRST}", 2),
        (f"profile_call WHERE inlined IN (0, 1) AND {AROUND_RUN}", 8),
        (f"(SELECT {FIRST} AS s LIMIT 1), profile_call(s) WHERE {AROUND_RUN}", 2),
        (f"thread LEFT JOIN profile_call(NULL, 1) ON {AROUND_RUN} WHERE tid AND caller > ''", 4),
        (f"(SELECT 1 WHERE 0) RIGHT JOIN profile_call(NULL, 1) WHERE {AROUND_RUN}", 4),
        ("profile_function f, profile_call(NULL, 0) WHERE caller = name OR callee = name", 12),
        ("profile_tree WHERE (inlined = 0 AND id = 2) OR (inlined = 1 AND id = 2)", 2),
        ("profile_tree WHERE (inlined = 1 AND name = 'main') OR (inlined = 1 AND depth = 0)", 1),
        (f"profile_tree WHERE (sample_set = {FIRST} AND id = 1) OR (inlined = 1 AND id = 1)", 2),
    ],
)
def test_or_with_arguments(program, source, count):
    assert program.value(f"SELECT count(*) FROM {source}") == count


def test_an_argument_that_is_only_selected_is_null(program):
    query = f"SELECT inlined FROM profile_call({FIRST}) WHERE {AROUND_RUN}"
    assert program.column(query) == [None, None]
    each = [
        f"SELECT inlined FROM profile_call({FIRST}){more}" for more in ["", " WHERE inlined = 1"]
    ]
    assert program.column(" UNION ALL ".join(each)) == [None, None, 1, 1]


def test_the_rowid_of_an_analysis_is_its_rank(program):
    assert program.column(f"SELECT rowid FROM profile_function({FIRST})") == [0, 1, 2]


@pytest.mark.parametrize(
    "query, message",
    [
        (
            f"profile_tree({FIRST}) WHERE (inlined = 0 AND id = 1) OR (inlined = 1 AND id = 1)",
            "inside an OR",
        ),
        ("profile_tree(NULL, 1) WHERE " + " AND ".join(f"id > -{n}" for n in range(17)), "16 cond"),
    ],
)
def test_arguments_that_sqlite_would_lose_are_an_error(program, query, message):
    with pytest.raises(sqlite3.OperationalError, match=f"profile_tree: .*{message}"):
        program.rows(f"SELECT * FROM {query}")


@pytest.mark.parametrize("encoding", ["UTF-8", "UTF-16le", "UTF-16be"])
def test_text_comes_in_the_order_of_the_databases_encoding(connect, tmp_path, encoding):
    names = ["b", "\u0101", "\uff21", "\U0001f600", "a"]
    path = tmp_path / "perf-1.map"
    path.write_text("".join(f"{n + 1}000 10 {name}\n" for n, name in enumerate(names)), "utf-8")
    db = connect()
    db.execute(f"PRAGMA encoding = '{encoding}'")
    db.attach(path)
    found = db.column("SELECT function_name FROM jit_code ORDER BY 1")
    assert found == sorted(names, key=lambda name: name.encode(encoding))
    for number, name in enumerate(names):
        assert db.value("SELECT id FROM jit_code WHERE function_name = ?", name) == number


# Plans

INTERVALS = """CREATE TEMP TABLE request AS
               SELECT ts AS t0, ts + 10 AS t1, utid FROM stack_sample WHERE id % 3 = 0"""
PARTS = """WITH part AS MATERIALIZED (
             SELECT id % 10 AS k, sample_set(callsite_id) AS s FROM stack_sample GROUP BY 1)"""


@pytest.mark.parametrize(
    "sql, steps",
    [
        (
            "SELECT 1 FROM request r, stack_sample s ON s.utid = r.utid AND ts BETWEEN t0 AND t1",
            ["SCAN r", "utid= ts>= ts<="],
        ),
        *(
            (
                f"SELECT count(*) FROM request JOIN stack_sample s ON ts >= t0 AND ts < t1 {rest}",
                ["SCAN request", "ts>= ts<"],
            )
            for rest in ["GROUP BY s.utid", "GROUP BY callsite_id", "GROUP BY s.id"]
        ),
        (
            "SELECT ts FROM request JOIN stack_sample ON ts >= t0 AND ts < t1 ORDER BY ts",
            ["SCAN request", "ts>= ts<"],
        ),
        ("SELECT max(ts) FROM stack_sample WHERE utid = 1 AND ts < 5", ["utid= ts< by ts DESC"]),
        (
            f"""{PARTS} SELECT f.name, max(p.self_percent)
                FROM part, profile_function(s) p JOIN profile_function f USING (name) GROUP BY 1""",
            ["SCAN part", "SCAN p ", "name="],
        ),
        (
            f"""SELECT 1 FROM profile_call c JOIN profile_function({FIRST}) a ON a.name = caller
                JOIN profile_function({FIRST}) b ON b.name = callee""",
            ["SCAN", "SCAN c ", "name="],
        ),
        (
            "SELECT 1 FROM stack_profile_frame a, stack_profile_frame b USING (mapping, rel_pc)",
            ["SCAN", "mapping= rel_pc="],
        ),
        ("SELECT 1 FROM profile_folded a JOIN profile_folded b USING (stack)", ["SCAN", "stack="]),
        (
            "SELECT 1 FROM profile_line a, profile_function b ON a.name = b.name COLLATE NOCASE",
            ["SCAN", "name="],
        ),
    ],
)
@pytest.mark.parametrize("analyzed", [False, True])
def test_the_order_and_keys_of_joins(open_trace, sql, steps, analyzed):
    db = open_trace(scenes.plain(3000))
    db.execute(INTERVALS)
    if analyzed:
        db.execute("ANALYZE temp.request")
    outermost = [row[3] for row in db.rows(f"EXPLAIN QUERY PLAN {sql}") if row[1] == 0]
    loops = [step for step in outermost if step.startswith(("SCAN", "SEARCH"))]
    assert len(loops) == len(steps) and all(map(str.__contains__, loops, steps)), loops


def test_the_stacks_through_a_frame(open_trace, tmp_path):
    """More rows than a first scan takes, so that the search starts in the middle."""
    built, names = Program(tmp_path), ["a", "b", "c"]
    for number in range(2000):
        digits = [names[number // 3**place % 3] for place in range(8)]
        built.run(" ".join(["main", *digits, *["b"] * 6, "rare" if number % 500 == 0 else "c"]))
    every = open_trace(built).rows("SELECT rowid, * FROM callsite_frame")
    assert len(every) > 1 << 16
    db, query = open_trace(built), "SELECT rowid, * FROM callsite_frame WHERE"
    for name in "a", "rare", "main", "missing":
        expected = [row for row in every if row[4] == name]
        assert db.rows(f"{query} name = ?", name) == expected
        assert db.rows(f"{query} name = ? COLLATE NOCASE", name.upper()) == expected
        assert db.rows(f"{query} name = ? AND callsite_id BETWEEN 900 AND 9000", name) == [
            row for row in expected if 900 <= row[1] <= 9000
        ]
    assert db.rows(f"{query} frame_id = 2") == [row for row in every if row[3] == 2]
    assert db.rows(f"{query} mapping_name = ?", every[0][5]) == every
