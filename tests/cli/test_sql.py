"""`sql`."""

import pytest
from running import DEMO, refusal, rows, run

from support.db import ROOT

READY = sorted(path.stem for path in (ROOT / "sql").glob("*.sql"))


def test_statements_run_in_order(shop):
    make = "CREATE TABLE t AS SELECT name, pid FROM process; -- Two of them."
    done = run("sql", shop, "-c", make, "-c", "SELECT * FROM t; SELECT 1 AS none WHERE 0")
    assert done.out == "name    pid\nserver  100\nbackup  200\n\nnone\n"


def test_statements_from_standard_input(shop):
    script = b"SELECT ';\n' AS a;\n\nSELECT count(*) AS b\nFROM perf_sample"
    assert run("sql", shop, "--json", input=script).out == '[{"a": ";\\u000a"}]\n[{"b": 101}]\n'
    assert "the path -" in refusal("sql", shop, input=shop.read_bytes()[:16])


def test_an_answer_from_a_cut_file_comes_with_one_warning(tmp_path):
    whole = DEMO.read_bytes()
    (tmp_path / "cut.data").write_bytes(whole[: len(whole) // 2])
    count = "SELECT count(*) FROM perf_sample"
    assert run("sql", DEMO, "-c", count).err == ""
    assert run("sql", tmp_path / "cut.data", "-c", count, "-c", count).err.count("cut short") == 1
    (tmp_path / "whole.folded").write_text("main;work 1\n")
    assert "cut short" in run("sql", tmp_path, "-c", count).err
    assert "cut short" in run("sql", tmp_path, "-q", "by_thread", "--file", "cut.data").err
    assert run("sql", tmp_path, "-c", "DROP TABLE trace").err == ""


def test_an_error_stops_the_rest(shop):
    done = run("sql", shop, "--csv", input=b"SELECT 1 AS a;\nSELECT b;\nSELECT 3;\n", status=2)
    assert (done.out, done.err) == ("a\n1\n", "profimport: no such column: b\n")


@pytest.mark.parametrize("count", [0, 1, 2000, 4001])
def test_results_of_any_length(count):
    query = f"""WITH RECURSIVE n(i) AS (VALUES (0) UNION ALL SELECT i + 1 FROM n)
                SELECT i FROM n LIMIT {count}"""
    numbers = list(range(count))
    assert [row["i"] for row in rows("sql", DEMO, "-c", query)] == numbers
    for style in [[], ["--csv"]]:
        assert run("sql", DEMO, "-c", query, *style).out.split() == ["i", *map(str, numbers)]


def test_ready_queries(shop):
    callers = rows("sql", shop, "-q", "callers", "-f", "alloc")
    assert [(row["caller"], row["samples"]) for row in callers] == [("render", 30), ("work", 15)]
    window = rows("sql", shop, "-q", "time_window.sql", "-p", "to_seconds=1.5")
    assert [row["name"] for row in window] == ["parse"]
    assert "--list" in refusal("sql", shop, "-q", "calers")
    assert "parameter :from" in run("sql", shop, "-q", "time_window", "-p", "from=1", status=2).err


def test_the_flags_are_the_parameter_selection(shop):
    callers = rows("sql", shop, "-q", "callers", "-f", "alloc", "--thread", "worker-1")
    assert [(row["caller"], row["samples"]) for row in callers] == [("work", 15)]
    query = "SELECT name, samples FROM profile_event(:selection)"
    assert rows("sql", shop, "-c", query, "--to", "1") == [{"name": "cpu-clock:u", "samples": 50}]


def test_parameters_keep_their_digits():
    values = ["a=5", "b=0.25", "c=007", "d=it's", "e=1.10"]
    query = "SELECT :a AS a, :b AS b, @c AS c, $d AS d, :e AS e, :unset AS unset"
    assert rows("sql", DEMO, "-c", query, *(f"-p{value}" for value in values)) == [
        {"a": 5, "b": 0.25, "c": "007", "d": "it's", "e": "1.10", "unset": None}
    ]


def test_the_list_has_every_ready_query():
    listed = {row["name"]: row for row in rows("sql", "--list")}
    assert sorted(listed) == READY
    assert listed["time_window"]["parameters"] == "selection from_seconds to_seconds"
    assert listed["callers"]["title"] == "Callers of a function"


def test_regexp():
    query = "SELECT name FROM profile_function WHERE name REGEXP '^(is|count)_' ORDER BY 1"
    assert run("sql", DEMO, "-c", query, "--csv").out == "name\ncount_primes\nis_prime\n"
    assert "malformed regular" in refusal("sql", DEMO, "-c", "SELECT 'a' REGEXP '('")


def test_perfettos_statements():
    trace = ROOT / "testdata/perfetto/server.pftrace"
    script = """INCLUDE PERFETTO MODULE slices.with_context;
        CREATE PERFETTO TABLE slow AS SELECT * FROM thread_slice WHERE dur > 20e6;
        CREATE PERFETTO VIEW paths(path STRING) AS
          SELECT dur, extract_arg(arg_set_id, 'debug.path') AS path FROM slow;
        SELECT * FROM paths;"""
    assert rows("sql", trace, "-c", script) == [{"path": "/search"}]
    assert run("sql", trace, "--csv", input=script.encode()).out == "path\n/search\n"
    lacking = "INCLUDE PERFETTO MODULE android.startup.startups; SELECT 1"
    assert "lacks Perfetto's module android.startup.startups" in refusal(
        "sql", trace, "-c", lacking
    )
