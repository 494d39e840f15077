"""`top`, and the options that choose samples."""

import json

import pytest
from running import DEMO, refusal, rows, run, self_samples, write_profile

from support import db, perf, pprof
from support.perfdata import FEATURE_CLOCK_DATA
from support.program import Program


def test_the_table(shop):
    done = run(shop, "-n", "2")
    assert done.out.splitlines() == [
        "cpu-clock:u: 100 ms in 100 samples",
        "Self%     Self  Total%    Total  Function  Binary",
        "50.0%  50.0 ms   50.0%  50.0 ms  parse     app",
        "45.0%  45.0 ms   45.0%  45.0 ms  alloc     app",
        "The other 5.0% of self cost is in 1 more function; -n 0 lists all.",
        "Also recorded, for --event: page-faults.",
    ]
    assert done.err == ""
    assert run("top", shop, "-n", "2").out == run("-n2", "top", "--", shop).out == done.out


def test_json_has_the_columns_of_profile_function(shop):
    assert rows(shop, "--total", "-n", "1") == [
        {
            "event": "cpu-clock:u",
            "name": "main",
            "mapping_name": str(shop.with_name("app")),
            "self_samples": 0,
            "self_weight": 0,
            "self_percent": 0,
            "total_samples": 85,
            "total_weight": 85_000_000,
            "total_percent": 85,
            "unit": "nanoseconds",
            "label": "main",
        }
    ]


def test_a_script_is_told_of_the_other_events(shop):
    assert "page-faults" in run(shop, "--csv").err
    assert run(shop, "--csv", "-e", "cpu").err == ""


def test_self_has_no_totals_and_no_callers(shop):
    found = rows(shop, "--self")
    assert [(row["name"], row["self_percent"]) for row in found] == [
        ("parse", 50),
        ("alloc", 45),
        ("copy", 5),
    ]
    assert not any(key.startswith("total") for key in found[0])


def test_counts_equal_those_of_perf(tmp_path):
    report = ["report", "-i", DEMO, "--stdio", "--no-children", "-g", "none", "-F", "sample,sym"]
    (tmp_path / "tmp").mkdir()
    (tmp_path / "tmp/demo").symlink_to(DEMO.parent)
    lines = perf.run(*report, "--symfs", tmp_path, text=True, check=True).stdout.splitlines()
    expected = {line.split()[-1]: int(line.split()[0]) for line in lines if "[.]" in line}
    assert len(expected) == 5
    assert self_samples(DEMO) == self_samples(DEMO, "--self") == expected


@pytest.mark.parametrize(
    "options, expected",
    [
        ("--event page-faults", {"copy": 1}),
        ("-e FAULT", {"copy": 1}),
        ("--process backup", {"copy": 5}),
        ("--process 100", {"parse": 50, "alloc": 45}),
        ("--thread worker-*", {"alloc": 15}),
        ("--thread 101 --thread backup", {"alloc": 15, "copy": 5}),
        ("--from 2 --to 4", {"alloc": 30}),
        ("--from 2001ms", {"alloc": 15, "copy": 5}),
        ("--to 0.05min", {"parse": 50, "alloc": 30}),
        ("--focus serve", {"parse": 50, "alloc": 30}),
        ("--focus ^(work|copy)$", {"alloc": 15, "copy": 5}),
        ("--focus main --focus alloc", {"alloc": 30}),
        ("--ignore render --ignore copy", {"parse": 50, "alloc": 15}),
        ("--focus alloc --ignore render --process server --from 1 --self", {"alloc": 15}),
        ("--hide alloc", {"parse": 50, "render": 30, "work": 15, "copy": 5}),
        ("--show serve", {"serve": 80, "[hidden]": 20}),
        ("--prune ^(serve|start)$", {"serve": 80, "start": 15, "copy": 5}),
        ("--by process", {"server": 95, "backup": 5}),
        ("--by binary --to 3", {"app": 80}),
    ],
)
def test_choosing(shop, options, expected):
    assert self_samples(shop, *options.split()) == expected


def test_shares_are_of_what_was_chosen(shop):
    lines = run(shop, "--focus", "serve").out.splitlines()
    assert lines[0] == "cpu-clock:u: 80.0 ms in 80 samples, chosen from 100 ms (80.0%)"
    assert lines[2].split()[0] == "62.5%"


def test_time_of_day(tmp_path):
    program = Program(tmp_path)
    for second, name in enumerate(["early", "middle", "late"], 1):
        program.run(name, time=second * 10**9)
    # The clock's 0 was 2023-11-14T22:13:20Z.
    clock = program.data.pack("IIQQ", 1, 1, 1_700_000_000 * 10**9, 0)
    program.data.features[FEATURE_CLOCK_DATA] = clock
    (trace := tmp_path / "t.data").write_bytes(bytes(program))
    window = ["--from", "2023-11-14T22:13:21.5Z", "--to", "2023-11-14T23:13:23+01:00"]
    assert self_samples(trace, *window) == {"middle": 1}
    assert "starts at 2023-11-14T22:13:2" in refusal(trace, "--from", "2024-01-01 00:00:00")


@pytest.mark.parametrize("name", ["operator[]", "JS:*f (x.js", "main.(*T).Do", "it's", "[unknown]"])
def test_a_pasted_name_is_a_pattern(tmp_path, name):
    trace = write_profile(tmp_path / "p.pb", {name: 5, "unknown_other": 7})
    assert list(self_samples(trace, "--focus", name)) == [name]
    assert list(self_samples(trace, "--ignore", name)) == ["unknown_other"]


def test_patterns_match_what_the_table_shows(tmp_path):
    program = Program(tmp_path).run(["main", (None, "libz.so")]).run(["main", "v<int>::push"])
    (trace := tmp_path / "t.data").write_bytes(bytes(program))
    assert self_samples(trace, "--focus", "[libz.so]") == {"[libz.so]": 1}
    assert self_samples(trace, "--focus", "v::push") == {"v<int>::push": 1}


def test_inlined_functions(tmp_path):
    profile = pprof.Profile()
    outer, inner = profile.function("outer"), profile.function("inner")
    profile.sample([profile.location((inner, 1), (outer, 2))], [3])
    profile.sample([profile.location((outer, 3))], [4])
    (trace := tmp_path / "p.pb").write_bytes(bytes(profile))
    assert self_samples(trace) == {"inner": 3, "outer": 4}
    assert self_samples(trace, "--no-inline") == {"outer": 7}
    assert self_samples(trace, "--focus", "inner") == {"inner": 3}


@pytest.mark.parametrize(
    "options, cause",
    [
        ("-e cycles", "no such event; the trace has cpu-clock:u, page-faults"),
        ("-e u", "more than one event"),
        ("--process nginx", "no such process; the trace has backup, server"),
        ("--thread 7", "no such thread; the trace has backup, server, worker-1"),
        ("--focus nothing", "focus 'nothing': no such function"),
        ("--ignore rendr", "no such function; the nearest are render"),
        ("--process backup --from 10 --ignore main", "the options leave no sample"),
        ("--from 11", "no sample of cpu-clock:u; the trace lasts 10.0 s"),
        ("--from 2020-01-01T00:00:00Z", "does not tell the time of day"),
        ("--process backup --focus parse", "the options leave no sample"),
    ],
)
def test_an_empty_choice_says_why(shop, options, cause):
    assert cause in refusal(shop, *options.split())


def test_samples_without_times(tmp_path):
    assert "have no times" in refusal(write_profile(tmp_path / "p.pb", {"f": 1}), "--to", "1")


def test_several_paths_add_up(shop, tmp_path):
    (tmp_path / "runs").mkdir()
    for name in "ab":
        (tmp_path / f"runs/{name}.data").write_bytes(shop.read_bytes())
    twice = {"parse": 100, "alloc": 90, "copy": 10}
    assert self_samples(tmp_path / "runs") == self_samples("runs/*.data", cwd=tmp_path) == twice
    assert self_samples(shop, tmp_path / "runs/a.data", "--self") == twice
    assert self_samples(tmp_path / "runs", "--focus", "alloc", "--from", "3") == {"alloc": 30}
    assert self_samples(tmp_path / "runs", "--thread", "101") == {"alloc": 30}
    assert run(tmp_path / "runs").out.startswith(
        "cpu-clock:u: 200 ms in 200 samples from 2 files\n"
    )


def test_files_tags_labels_and_sample_sets(tmp_path):
    for host, costs in [("a", {"f": 1}), ("b", {"f": 2, "g": 4})]:
        (tmp_path / f"host={host}").mkdir()
        profile = pprof.Profile()
        for name, count in costs.items():
            stack = [profile.location((profile.function(name), 1))]
            profile.sample(stack, [count], [("route", f"/{name}")])
        (tmp_path / f"host={host}/{host}.pb").write_bytes(bytes(profile))
    assert self_samples(tmp_path, "--tag", "host=b") == {"f": 2, "g": 4}
    assert self_samples(tmp_path, "--file", "*/a.pb") == {"f": 1}
    assert self_samples(tmp_path, "--label", "route=/f") == {"f": 3}
    assert self_samples(tmp_path, "--by", "tag:host") == {"a": 1, "b": 6}
    query = "SELECT sample_set(callsite_id, weight, samples) FROM profile_sample WHERE weight > 1;"
    assert self_samples(tmp_path, "--samples", query) == {"f": 2, "g": 4}


def test_rows_that_are_printed_together_differ(tmp_path):
    names = ["app::stage<int>", "app::stage<float>", *(f"{'a' * 40}{n}{'z' * 40}" for n in "12")]
    (trace := tmp_path / "t.folded").write_text("".join(f"{name} 5\n" for name in names))
    for options in [[], ["--markdown"]]:
        text = run(trace, *options, env={"COLUMNS": 60}).out
        assert [name for name in names if name.removeprefix("app::") not in text] == []


def test_one_name_in_two_units(tmp_path):
    write_profile(tmp_path / "a.pb", {"f": 2048}, ("work", "bytes"))
    write_profile(tmp_path / "b.pb", {"g": 5000}, ("work", "nanoseconds"))
    assert list(self_samples(tmp_path, "-e", "work (bytes)")) == ["f"]
    assert run(tmp_path, "-e", "nano").out.startswith("work (nanoseconds): 5.00 µs")
    assert list(self_samples(tmp_path, "-e", "bytes", "--focus", "f")) == ["f"]


@pytest.mark.parametrize(
    "options",
    [
        "top",
        "top --self",
        "top --total --focus se.ve --ignore render --thread 100 --to 5",
        "annotate -f parse",
        "calls -f alloc --hide render",
        "tree --inverted --from 1",
        "sql -q by_thread --hide alloc",
        "sql -q callers -f alloc",
    ],
)
def test_the_sql_that_is_shown_gives_the_answer(shop, options):
    script = run(*options.split(), shop, "--json", "--show-sql").out
    from_shell = json.loads(db.shell(".mode json", "\n" + script).stdout)
    assert from_shell and from_shell == [pytest.approx(row) for row in rows(*options.split(), shop)]


def test_it_says_so_when_the_options_leave_only_another_event():
    done = run(db.TESTDATA / "stack_counts/bpftrace.txt", "--ignore", "malloc", "--json")
    assert "the options leave no sample of bytes, so this is samples" in done.err
