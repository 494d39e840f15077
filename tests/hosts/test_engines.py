"""SQLite, DuckDB over Parquet files, and Spark give the same answers for a fleet's traces."""

import json
import os
import shutil

import pytest

from support import db, hosts
from support.hosts import run

# Two hosts ran the shop, and a third has the stacks below.
FOLDED = "main;parse;scan 7\nmain;idle 3\n"
BY_EVENT = [
    ["cycles", "scan", 240],
    ["cycles", "shop::draw", 100],
    ["cycles", "parse", 40],
    ["cycles", hosts.MARKUP, 20],
    ["faults", "main", 10],
    ["samples", "scan", 7],
    ["samples", "idle", 3],
]


@pytest.fixture
def fleet(tmp_path):
    for host in "ab":
        (tmp_path / f"runs/host={host}").mkdir(parents=True)
        hosts.write_shop(tmp_path / f"runs/host={host}")
    (tmp_path / "runs/host=c").mkdir()
    (tmp_path / "runs/host=c/stacks.folded").write_text(FOLDED)
    return tmp_path


@pytest.fixture
def python(engines_home, package, fleet):
    """python(code): what the code's last line prints, as JSON."""
    interpreter = engines_home / "bin/python"
    environment = {
        **os.environ,
        "PYTHONPATH": str(package),
        "PYSPARK_PYTHON": str(interpreter),
        "JAVA_HOME": str(engines_home / "lib/jvm"),
        "SPARK_LOCAL_IP": "127.0.0.1",
        "SPARK_LOCAL_DIRS": str(fleet / "spark"),
    }

    def python(code, is_json=True):
        code = f"import json, profimport\n{code}"
        output = run(interpreter, "-c", code, cwd=fleet, env=environment, timeout=600).stdout
        return json.loads(output.splitlines()[-1]) if is_json else output

    return python


def duckdb(sql):
    return f"import duckdb; print(json.dumps(duckdb.sql({sql!r}).fetchall()))"


def test_sqlite(fleet, open_trace):
    top = (
        "SELECT event, name, self_weight FROM profile_function WHERE self_weight ORDER BY 1, 3 DESC"
    )
    assert [list(row) for row in open_trace(fleet / "runs").rows(top)] == BY_EVENT


def test_duckdb(python):
    top = """SELECT event, stack[1], sum(weight) FROM 'rows/*.parquet'
             GROUP BY ALL ORDER BY 1, 3 DESC"""
    assert python(f"profimport.to_parquet('runs', 'rows')\n{duckdb(top)}") == BY_EVENT


def test_a_row_stands_alone(python, fleet):
    row = """SELECT file, tags, ts, pid, process, tid, thread, samples, weight, stack, mappings
             FROM 'rows/*.parquet' WHERE thread = 'painter' ORDER BY file, ts LIMIT 1"""
    assert python(f"profimport.to_parquet(['runs/*/*.data'], 'rows')\n{duckdb(row)}") == [
        [str(fleet / "runs/host=a/shop.data"), {"host": "a"}, hosts.START_TS + 10**9]
        + [100, "shop", 101, "painter", 1, 1, ["shop::draw", "main"], ["/opt/shop/shop"] * 2]
    ]


def test_go_profiles_keep_their_inlined_functions_and_time(python, open_trace, corpus):
    path = corpus / "pprof/large.cpu"
    sums = """SELECT stack[1], sum(weight), epoch_ms(min(time)) FROM 'rows/*.parquet'
              WHERE event = 'cpu' GROUP BY 1"""
    rows = python(f"profimport.to_parquet({str(path)!r}, 'rows')\n{duckdb(sums)}")
    trace = open_trace(path)
    own = "SELECT name, sum(self_weight) FROM profile_function WHERE event = 'cpu' AND self_weight"
    assert {name: weight for name, weight, _ in rows} == dict(trace.rows(own + " GROUP BY 1"))
    started = trace.value("SELECT strftime('%s', start_time) + 0 FROM trace_file")
    assert {time // 1000 for *_, time in rows} == {started}


def test_a_bad_trace_warns_and_a_used_folder_is_refused(python, fleet):
    (fleet / "bad.data").write_bytes((db.TESTDATA / "demo/perf.data").read_bytes()[:40])
    said = python("""
import warnings
with warnings.catch_warnings(record=True) as caught:
    parts = profimport.to_parquet(['runs', 'bad.data'], 'rows')
try:
    profimport.to_parquet('runs', 'rows')
except FileExistsError as error:
    print(json.dumps([len(parts), str(error), *(str(each.message) for each in caught)]))""")
    assert said[0] == 1 and "not empty" in said[1]
    assert ["bad.data" in message for message in said[2:]] == [True]
    assert sorted(os.listdir(fleet)) == ["bad.data", "rows", "runs"]


SPARK = """
import os
from pyspark.sql import SparkSession, functions as F
import profimport.spark

spark = (SparkSession.builder.master("local-cluster[2,1,1024]").config("spark.ui.enabled", False)
    .config("spark.scheduler.minRegisteredResourcesRatio", 1).config("spark.cores.max", 2)
    .config("spark.scheduler.maxRegisteredResourcesWaitingTime", "300s")
    .config("spark.sql.shuffle.partitions", 2).getOrCreate())
profimport.spark.register(spark)
rows = spark.read.format("profimport").load("runs/**/*")
top = rows.groupBy("event", F.col("stack")[0]).agg(F.sum("weight").alias("w"))
top = top.sort("event", -F.col("w"))
said = [[list(row) for row in top.collect()], rows.rdd.getNumPartitions()]
said.append(spark.sparkContext._jsc.sc().getExecutorMemoryStatus().size() - 1)

profimport.to_parquet("runs", "rows")
stored = spark.read.parquet("rows").collect()
said.append(sorted(map(str, rows.collect())) == sorted(map(str, stored)))

both = ["runs/host=c", "bad.data"]
said.append(spark.read.format("profimport").option("ignoreCorruptFiles", True).load(both).count())
try:
    spark.read.format("profimport").load(both).count()
except Exception as error:
    said.append("bad.data" in str(error))
spark.stop()
print(json.dumps(said))
"""


def test_spark_with_two_executor_processes(python, fleet):
    (fleet / "bad.data").write_bytes((db.TESTDATA / "demo/perf.data").read_bytes()[:40])
    top, partitions, executors, same_as_parquet, good_rows, bad_is_named = python(SPARK)
    assert top == BY_EVENT
    assert (partitions, executors, same_as_parquet, good_rows, bad_is_named) == (
        3,
        2,
        True,
        2,
        True,
    )


def test_the_manuals_examples(python, fleet):
    shutil.rmtree(fleet / "runs/host=c")
    for code in hosts.blocks("docs/engines.md", "python"):
        assert "shop::draw" in python(code, is_json=False)
