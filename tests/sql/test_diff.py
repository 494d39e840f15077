"""profile_diff and profile_diff_flamegraph. tests/unit/test_verdicts.c has the rates of errors."""

import gzip
import random
import sqlite3
from xml.etree import ElementTree

import pytest

from support.db import ROOT, TESTDATA
from support.pprof import Function, Profile
from support.program import Program

SVG = "{http://www.w3.org/2000/svg}"
DIFF = "profile_diff('before', 'after'{})"


@pytest.fixture
def compare(open_trace, tmp_path):
    """Opens runs, each a pprof Profile or a count for each folded stack."""

    def compare(before, after):
        for side, runs in ("before", before), ("after", after):
            (tmp_path / "runs" / side).mkdir(parents=True)
            for number, run in enumerate(runs):
                if isinstance(run, dict):
                    run = "".join(f"{stack} {n}\n" for stack, n in run.items() if n).encode()
                (tmp_path / "runs" / side / f"{number}.folded").write_bytes(bytes(run))
        return open_trace(tmp_path / "runs")

    return compare


def seeded(seed, count, growth):
    chance = random.Random(seed)
    means = {"main;a": 90000, "main;b": 40000, "main;c": 20000, "main;d": 10000}
    return [
        {
            stack: round(mean * grown * (0.85 + 0.3 * chance.random()))
            for (stack, mean), grown in zip(means.items(), growth)
        }
        for _ in range(count)
    ]


def verdicts(db, more=""):
    return dict(db.rows(f"SELECT name, verdict FROM {DIFF.format(more)} WHERE verdict != 'same'"))


def steady(seed, count, growth, speeds=0.1):
    """Runs of thirty functions, with counting noise, on a machine whose speed varies."""
    chance = random.Random(seed)
    means = {f"main;f{f}": 1200 / (f + 1) * growth.get(f"f{f}", 1) for f in range(30)}
    return [
        {stack: round(chance.gauss(speed * n, (speed * n) ** 0.5)) for stack, n in means.items()}
        for speed in [chance.gauss(1, speeds) for _ in range(count)]
    ]


def beside_steady_work(seed, costs):
    return [
        {**run, **{f"main;{stack}": n + i for stack, n in costs.items()}}
        for i, run in enumerate(steady(seed, 5, {}, 0))
    ]


@pytest.mark.parametrize("before, after", [(5, 5), (3, 8), (1, 6)])
def test_a_change_is_found_on_a_noisy_machine(compare, before, after):
    sides = steady(1, before, {}), steady(2, after, {"f1": 1.5, "f2": 0.5})
    db = compare(*sides)
    assert verdicts(db) == {"f1": "grew", "f2": "shrank"}
    old, new = (sum(run["main;f1"] for run in runs) / len(runs) for runs in sides)
    *row, low, high = db.row(
        f"""SELECT name, before_self, after_self, self_change, self_change_percent, before_runs,
              after_runs, self_low_percent, self_high_percent FROM {DIFF.format("")} LIMIT 1"""
    )
    means = map(pytest.approx, [old, new, new - old, 100 * (new - old) / old])
    assert row == ["f1", *means, before, after] and 20 < low < 50 < high < 80


def test_a_function_is_not_blamed_because_the_others_shrank(compare):
    faster = {f"f{f}": 0.5 for f in range(30) if f != 2}
    assert "grew" not in verdicts(compare(steady(1, 5, {}), steady(2, 5, faster))).values()


def test_one_run_a_side_is_judged_by_counting_noise(compare):
    db = compare(steady(1, 1, {}), steady(2, 1, {"f1": 2, "f29": 1.1}))
    assert verdicts(db) == {"f1": "grew"}


def test_amounts_prove_nothing_with_one_run_a_side(compare):
    db = compare([{"a": 40_000_123, "b": 7_000_001}], [{"a": 90_000_321, "b": 7_000_002}])
    sets = ", ".join(chosen(f"trace_file_id = {number}") for number in (1, 0))
    for sides in "'before', 'after'", sets:
        assert set(db.rows(f"SELECT p_value, verdict FROM profile_diff({sides})")) == {
            (None, "same")
        }
        assert "proves nothing" in db.value(f"SELECT reach FROM profile_diff_outcome({sides})")


@pytest.mark.parametrize(
    "before, after, expected",
    [
        ({"a;old": 500}, {"a;new": 500}, {"old": "moved", "new": "moved"}),
        ({"a": 200, "a;b": 500}, {"a": 700}, {"a": "moved", "b": "moved"}),
        ({"a": 700}, {"a": 200, "a;b": 500}, {"a": "moved", "b": "moved"}),
        ({"a;old": 500}, {"a;new": 1500}, {"old": "moved", "new": "grew"}),
        ({"a;old": 500, "b": 9}, {"b;new": 500, "a": 9}, {"old": "shrank", "new": "grew"}),
        (
            {"A.run": 200, "A.run;A.step": 500},
            {"B.run": 200, "B.run;B.step": 500},
            dict.fromkeys(["A.run", "A.step", "B.run", "B.step"], "moved"),
        ),
        (
            {"A.run": 300, "A.run;A.step": 600},
            {"B.run": 900, "B.run;B.step": 600},
            {**dict.fromkeys(["A.run", "A.step", "B.step"], "moved"), "B.run": "grew"},
        ),
        ({"a": 200, "a;b;c": 500}, {"a": 700}, {"a": "moved", "c": "moved"}),
        ({"a": 700}, {"a": 200, "a;b;c": 500}, {"a": "moved", "c": "moved"}),
        (
            {"a": 200, "a;b;c": 500, "d;b;c": 400},
            {"a": 700, "d;b;c": 400},
            {"a": "moved", "c": "moved"},
        ),
        ({"a;x": 500, "b;y": 500}, {"a;x": 1000}, {"x": "grew", "y": "shrank"}),
        ({"a;x": 500, "b;y;z": 500, "b": 50}, {"a;x": 1000, "b;x": 1, "b": 50}, {"x": "grew"}),
    ],
    ids=[
        *("renamed", "inlined", "outlined", "renamed and slower", "unrelated"),
        *("class renamed", "class renamed and slower", "chain inlined", "chain outlined"),
        *("chain inlined in one place", "other work dropped", "and beside a rare new call"),
    ],
)
def test_cost_that_only_moved(compare, before, after, expected):
    sides = [beside_steady_work(seed, own) for seed, own in enumerate([before, after])]
    found = verdicts(compare(*sides))
    assert {name: found.get(name) for name in expected} == expected


def reasons(db, more=""):
    return db.rows(f"SELECT kind, name FROM profile_regression('before', 'after'{more})")


def test_the_gate_has_a_threshold_and_a_floor(compare):
    db = compare(steady(1, 5, {}), steady(2, 5, {"f3": 1.5, "f25": 1.8}))
    assert reasons(db) == reasons(db, ", 30") == [("function", "f3")]
    assert reasons(db, ", 0, 0") == [("function", "f3"), ("function", "f25")]
    assert reasons(db, ", 62, 0") == [("function", "f25")]
    assert reasons(db, ", 0, 5") == []


def test_the_whole_run_and_total_costs_have_verdicts(compare):
    def runs(count):
        return [
            {
                "main;rest": 3000 + run,
                **{f"main;stage;f{f}": count + (f + run) % 3 for f in range(200)},
            }
            for run in range(5)
        ]

    db = compare(runs(9), runs(13))
    assert reasons(db, ", 10") == [("run", "[whole run]")]
    assert ("function", "stage") in reasons(db, ", 30, NULL, 1")
    outcome = (
        "SELECT after_weight - before_weight, verdict FROM profile_diff_outcome('before', 'after')"
    )
    assert db.row(outcome) == (pytest.approx(800), "grew")


def test_inlined_functions_are_compared_or_folded_in(compare):
    def run(weight):
        profile = Profile()
        outer, inner = profile.function("outer"), profile.function("inner")
        profile.sample([profile.location((inner, 1), (outer, 2))], [weight])
        return profile

    db = compare([run(100)], [run(300)])
    changed = "SELECT name, self_change, key FROM " + DIFF + " WHERE self_change"
    keys = dict(db.rows("SELECT name, key FROM profile_function"))
    for inlined, name in [(1, "inner"), (0, "outer")]:
        assert db.rows(changed.format(f", NULL, NULL, NULL, {inlined}")) == [
            (name, 200, keys[name])
        ]
    assert db.rows("SELECT caller FROM " + DIFF.format(", 'call', NULL, NULL, 0")) == []


def test_a_run_without_a_chosen_sample_counts_as_nothing(compare):
    db = compare([{"a": 9}] * 4 + [{"a": 9, "gc": 500}], [{"a": 9, "gc": 500}] * 5)
    sides = ", ".join(f"selection('file', '{side}', 'focus', 'gc')" for side in ("before", "after"))
    assert db.row(f"SELECT before_runs, before_self FROM profile_diff({sides})") == (5, 100)


def test_the_gate_refuses_a_cut_run(compare):
    cut = gzip.compress(b"".join(b"main;f%d 5\n" % f for f in range(9000)))[:9000]
    db = compare([{"a": 100}] * 2, [{"a": 100}, cut])
    with pytest.raises(sqlite3.Error, match="whole runs, and .*after/1.folded is none"):
        reasons(db)


def in_binary(costs):
    profile = Profile()
    app = profile.mapping("/bin/app", 0x1000, 0x9000)
    for number, (name, count) in enumerate(costs.items()):
        lines = [(profile.function(name), 1)] if name else []
        profile.sample([profile.location(*lines, mapping=app, address=0x1000 + number)], [count])
    return profile


def test_the_gate_refuses_a_binary_that_has_its_names_on_one_side_alone(compare):
    db = compare([in_binary({None: 9000})] * 3, [in_binary({"a": 5000, "b": 4000})] * 3)
    with pytest.raises(sqlite3.Error, match="names on both sides, and /bin/app has none before"):
        reasons(db)
    with pytest.raises(sqlite3.Error, match="/bin/app has none after"):
        db.rows("SELECT * FROM profile_regression('after', 'before')")


def test_new_code_without_names_fails_the_gate_like_any_other(compare):
    named = {"a": 5000, "b": 4000}
    db = compare([in_binary(named)] * 3, [in_binary({**named, None: 900})] * 3)
    assert "[app]" in db.column("SELECT name FROM profile_regression('before', 'after', 50)")


def test_runs_that_agree_by_chance_show_nothing(compare):
    db = compare([{"a": 2, "b": 50}] * 5, [{"a": 3, "b": 50}] * 4 + [{"a": 3, "b": 50, "c": 9}])
    assert db.rows(f"SELECT name, after_self, p_value IS NULL, verdict FROM {DIFF.format('')}") == [
        ("c", 1.8, 1, "same"),
        ("a", 3, 0, "same"),
        ("b", 50, 0, "same"),
    ]


def test_shares_undo_the_length_of_a_recording(compare):
    db = compare([{"a": 300, "b": 100}], [{"a": 3000, "b": 1000}])
    assert set(db.column(f"SELECT verdict FROM {DIFF.format('')}")) == {"grew"}
    shares = DIFF.format(", NULL, 1")
    assert db.rows(
        f"SELECT name, before_self, after_self, verdict, unit FROM {shares} ORDER BY 1"
    ) == [
        ("a", 75, pytest.approx(75), "same", "percent"),
        ("b", 25, pytest.approx(25), "same", "percent"),
    ]


def test_by_call(compare):
    db = compare(
        [{"main;a;copy": 100, "main;b;copy": 100}], [{"main;a;copy": 100, "main;b;copy": 300}]
    )
    assert db.rows(
        f"""SELECT caller, name, self_change, total_change, verdict, total_verdict
            FROM {DIFF.format(", 'call'")} LIMIT 2"""
    ) == [("b", "copy", 200, 200, "grew", "grew"), ("main", "b", 0, 200, "same", "grew")]


@pytest.mark.parametrize(
    "before, after, shown",
    [
        (["parse.isra.0"], ["parse.constprop.2"], "parse.constprop.2"),
        (["parse"], ["parse", "parse.cold"], "parse"),
        (["f(int) [clone .part.1]"], ["f(int)"], "f(int)"),
        (["a::f::h0123456789abcdef"], ["a::f::hfedcba9876543210"], "a::f"),
        (["f.llvm.123"], ["f.llvm.456", "f.llvm.7"], "f"),
        (["JS:*f /a/x.js:3:9"], ["JS:~f /b/x.js:5:9", "JS:^f /b/x.js:5:9"], "JS:f x.js"),
        (
            ["M$$Lambda$14/0x0000000800c01200.run"],
            ["M$$Lambda/0x00007f0000c01400.run"],
            "M$$Lambda.run",
        ),
    ],
)
def test_names_that_a_rebuild_changes(compare, before, after, shown):
    db = compare(*([{f"main;{name}": 10 for name in names}] for names in (before, after)))
    assert db.rows(
        f"SELECT name, before_self, after_self FROM {DIFF.format('')} WHERE after_self"
    ) == [(shown or after[0], 10, 10 * len(after))]


def lines(counts, start=0, binary="/app", build_id="", name="f"):
    """A profile of one function, with a count for each line."""
    profile = Profile()
    add_lines(profile, counts, start, binary, build_id, name)
    return profile


def add_lines(profile, counts, start=0, binary="/app", build_id="", name="f"):
    mapping = profile.mapping(binary, build_id=build_id)
    profile.last_id = function = profile.last_id + 1
    texts = {"name": profile.string(name), "filename": profile.string(f"{binary}.src/f.c")}
    profile.add(5, Function(id=function, start_line=start, **texts))
    for line, count in counts.items():
        location = profile.location((function, line), mapping=mapping, address=line)
        profile.sample([location], [count])
    return profile


def test_binaries_count_only_where_a_name_is_ambiguous(compare):
    before = add_lines(lines({1: 10}, binary="/a/libx.so.1"), {1: 20}, binary="/a/liby.so.1")
    after = add_lines(lines({1: 15}, binary="/b/libx.so.2"), {1: 20}, binary="/b/liby.so.1.2")
    add_lines(before, {1: 5}, binary="/a/app.old", name="main")
    add_lines(after, {1: 6}, binary="/b/app.new", name="main")
    db = compare([before], [after])
    assert db.rows(
        f"SELECT name, mapping_name, before_self, after_self FROM {DIFF.format('')}"
    ) == [
        ("f", "/b/libx.so.2", 10, 15),
        ("main", "/b/app.new", 5, 6),
        ("f", "/b/liby.so.1.2", 20, 20),
    ]


BY_LINE = f"""SELECT before_line_number, line_number, self_change FROM {DIFF.format(", 'line'")}
              ORDER BY 2"""


@pytest.mark.parametrize(
    "starts, moved",
    [
        ((10, 12), [13, 14, 15, 16]),  # An edit above the function
        ((0, 0), [13, 14, 15, 16]),  # The same, in a format without first lines
        ((10, 10), [11, 14, 15, 16]),  # An edit inside it
        ((10, 40), [41, 42, 45, 46]),  # Both
    ],
)
def test_lines_are_followed_where_an_edit_moved_them(compare, starts, moved):
    before = lines({11: 50, 12: 200, 13: 400, 14: 90}, starts[0], "/old/app", "aa")
    after = lines(dict(zip(moved, [50, 200, 600, 90])), starts[1], "/new/app", "bb")
    assert compare([before], [after]).rows(BY_LINE) == list(
        zip([11, 12, 13, 14], moved, [0, 0, 200, 0])
    )


def test_lines_of_one_build_never_move(compare):
    db = compare([lines({11: 500}, 10, build_id="aa")], [lines({15: 500}, 10, build_id="aa")])
    assert db.rows(BY_LINE) == [(11, 11, -500), (None, 15, 500)]


def chosen(condition, columns="callsite_id, weight, samples, unit"):
    return f"(SELECT sample_set({columns}) FROM profile_sample WHERE {condition})"


def test_two_parts_of_one_trace(open_trace, tmp_path):
    program = Program(tmp_path)
    for time in range(100, 200):
        program.run("main late" if time >= 170 else "main early", time=time, period=7)
    sides = f"{chosen('ts < 150')}, {chosen('ts >= 150')}"
    assert open_trace(program).rows(
        f"SELECT name, before_self, after_self, unit FROM profile_diff({sides})"
    ) == [
        ("late", 0, 210, "nanoseconds"),
        ("main", 0, 0, "nanoseconds"),
        ("early", 350, 140, "nanoseconds"),
    ]


def test_patterns_choose_what_sample_sets_would(compare):
    db = compare(seeded(1, 3, [1] * 4), seeded(2, 2, [9] * 4))
    files = "trace_file_id IN (SELECT id FROM trace_file WHERE path GLOB '*/runs/{}/*')"
    sets = ", ".join(chosen(files.format(side)) for side in ("before", "after"))
    expected = db.rows(f"SELECT * FROM profile_diff({sets})")
    for patterns in "'before', 'after'", "'before/*', 'runs/after'", "'b*', 'after/[01].folded'":
        assert db.rows(f"SELECT * FROM profile_diff({patterns})") == expected
    ready = db.execute((ROOT / "sql/compare.sql").read_text(), dict.fromkeys(READY_PARAMETERS))
    significant = db.rows(f"SELECT verdict, name FROM profile_diff({sets}) WHERE p_value < 0.05")
    assert [row[:2] for row in ready] == significant and significant[0] == ("grew", "a")
    only = dict.fromkeys(READY_PARAMETERS) | {
        "selection": db.value("SELECT selection('show', '^a$')")
    }
    rows = db.execute((ROOT / "sql/compare.sql").read_text(), only)
    assert {row[1] for row in rows} == {"a", "[hidden]"}


READY_PARAMETERS = ["before", "after", "by", "shares", "event", "selection"]


def test_an_event_can_be_chosen(compare):
    def run(objects, size):
        profile = Profile(("objects", "count"), ("space", "bytes"))
        profile.sample([profile.location((profile.function("f"), 1))], [objects, size])
        return profile

    db = compare([run(100, 800 + i) for i in range(4)], [run(100, 3200 + i) for i in range(4)])
    sql = f"SELECT self_change, unit, verdict FROM {DIFF.format(', NULL, NULL, ?')}"
    assert db.row(sql, None) == (2400, "bytes", "grew")
    assert db.row(sql, "objects") == (0, "count", "same")


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("'before', 'nothing'", "'nothing' matches no path"),
        ("'before', '*'", "before/0.folded matches both"),
        ("'before'", "or sample sets, or two patterns"),
        ("'before', 'after', 'file'", "by must be"),
        ("'before', 'after', NULL, 2", "shares must be 0 or 1"),
        ("'before', 'after', NULL, NULL, 'cycles'", "no such event"),
        (f"{chosen('1')}, {chosen('0')}", "the set after has no samples"),
        (
            ", ".join(chosen("1", f"callsite_id, 1, 1, '{unit}'") for unit in ("bytes", "cycles")),
            "cannot compare bytes with cycles",
        ),
        (f"x'00', {chosen('1')}", "malformed sample set"),
    ],
)
def test_what_cannot_be_compared(compare, arguments, complaint):
    with pytest.raises(sqlite3.Error, match=complaint):
        compare([{"a": 1}], [{"a": 2}]).rows(f"SELECT * FROM profile_diff({arguments})")


def test_no_sides_give_no_rows(open_trace):
    db = open_trace(TESTDATA / "demo/perf.data")
    assert db.rows("SELECT * FROM profile_diff") == []
    assert db.rows("SELECT * FROM profile_diff_flamegraph") == []


def test_the_picture_shows_each_kind_of_change(compare):
    db = compare(
        [{"main;up": 100, "main;down": 300, "main;gone<&>": 200, "main;flat": 100}],
        [{"main;up": 250, "main;down": 100, "main;fresh": 150, "main;flat": 100}] * 2,
    )
    svg = ElementTree.fromstring(
        db.value("SELECT svg FROM profile_diff_flamegraph('before', 'after')")
    )
    boxes = {box[0].text.split("\n")[0]: box for box in svg.find(f"{SVG}g[@class='boxes']")}
    assert {name: (box.get("class"), box.get("width")[:4]) for name, box in boxes.items()} == {
        "all": ("all", "100."),
        "main": ("shrank", "100."),
        "up": ("grew", "25.0"),
        "down": ("shrank", "30.0"),
        "gone<&>": ("vanished", "20.0"),
        "fresh": ("new", "15.0"),
        "flat": ("same", "10.0"),
    }
    assert boxes["up"][0].text.endswith("(+150.0%)")


@pytest.mark.parametrize(
    "changes, total",
    [
        ("", 0),
        ("", 1),
        *((f", 'by', '{by}'", 0) for by in ("binary", "file", "package", "thread")),
        (", 'show', 'work'", 0),
        (", 'hide', 'idle'", 0),
        (", 'prune', 'main'", 1),
    ],
)
def test_idle_time_fails_no_gate_whatever_becomes_of_its_stacks(compare, changes, total):
    def runs(work, idle):
        return [
            {"main;work": work + i, "main;(idle)": idle, "swapper;do_idle;intel_idle": idle}
            for i in range(5)
        ]

    db = compare(runs(4000, 1000), runs(1600, 5000))
    before, after = (f"selection('file', '{side}'{changes})" for side in ("before", "after"))
    assert db.rows(f"SELECT name FROM profile_regression({before}, {after}, 10, 1, {total})") == []
    # And it hides no growth.
    kinds = db.column(f"SELECT kind FROM profile_regression({after}, {before}, 10, 1, {total})")
    assert "run" in kinds
    costs = f"SELECT before_self, after_self FROM profile_diff({before}, {after}) WHERE is_idle"
    assert [sum(side) for side in zip(*db.rows(costs))] == [2000, 10000]


SMALL = {f"m{i}": 12 for i in range(50)}


@pytest.mark.parametrize(
    "before, after, blamed",
    [
        ({"x": 900}, {"wrapper;x": 900, "wrapper": 20}, []),
        ({"x": 900}, {"outer;inner;x": 900, "outer": 20, "outer;inner": 20}, []),
        ({"x": 900}, {"wrapper;x": 900, "wrapper": 300}, ["wrapper"]),
        ({f"A;A.{m}": n for m, n in SMALL.items()}, {f"B;B.{m}": n for m, n in SMALL.items()}, []),
        ({}, {f"feature;{m}": 6 for m in SMALL}, ["feature"]),
    ],
    ids=["thin wrapper", "two of them", "thick wrapper", "renamed callees", "new callees"],
)
def test_a_new_caller_is_blamed_only_for_new_work(compare, before, after, blamed):
    db = compare(*(beside_steady_work(seed, own) for seed, own in enumerate([before, after])))
    assert db.column("SELECT name FROM profile_regression('before', 'after', 10, 1, 1)") == blamed
