"""selection(): each key, its errors, and what `go tool pprof` makes of the same patterns."""

import json
import re
import sqlite3

import pytest

from support.db import TESTDATA
from support.go import go
from support.pprof import Profile

MS = 10**6


def ranked(db, *words, cost="self_weight"):
    marks = ", ".join("?" * len(words))
    query = f"SELECT name, {cost} FROM profile_function(selection({marks})) WHERE {cost}"
    return dict(db.rows(query, *words))


def folded(**stacks):
    return "".join(f"{stack.replace('_', ';')} {n}\n" for stack, n in stacks.items()).encode()


# ---- Files ----


@pytest.fixture
def fleet(open_trace, tmp_path):
    for number, folder in enumerate(["host=a/zone=1", "host=b/zone=1", "host=b/zone=2", "odd[1]"]):
        (tmp_path / "runs" / folder).mkdir(parents=True)
        (tmp_path / "runs" / folder / "cpu.folded").write_bytes(folded(main_work=10**number))
    return open_trace(tmp_path / "runs")


@pytest.mark.parametrize(
    "words, weight",
    [
        (["tag", "host=b"], 110),
        (["tag", "host=b", "tag", "zone=1"], 10),
        (["tag", "host=a", "tag", "host=b"], 111),
        (["file", "zone=1"], 11),
        (["file", "host=*/zone=2/*.folded"], 100),
        (["file", "odd[1]", "file", "host=a"], 1001),
        (["file", "zone=1", "tag", "host=b"], 10),
    ],
)
def test_files_are_chosen_by_path_and_tag(fleet, words, weight):
    assert ranked(fleet, *words) == {"work": weight}


def test_files_can_be_listed_and_grouped(fleet):
    paths = fleet.column("SELECT path FROM trace_file WHERE id IN (0, 3)")
    assert ranked(fleet, "files", json.dumps(paths)) == {"work": 1001}
    assert ranked(fleet, "by", "tag:host") == {"[none]": 1000, "b": 110, "a": 1}
    assert fleet.value("SELECT files FROM profile_event(selection('tag', 'zone=1'))") == 2


def test_a_selection_inside_another_only_narrows_it(fleet):
    inner = fleet.value("SELECT selection('tag', 'host=b')")
    assert ranked(fleet, "samples", inner, "tag", "host=a") == {}
    assert ranked(fleet, "samples", inner, "tag", "host=a", "tag", "host=b") == {"work": 110}


def test_a_sample_set_can_be_changed_but_not_asked_for_its_threads(fleet):
    chosen = fleet.value(
        "SELECT sample_set(callsite_id, weight) FROM profile_sample WHERE weight < 50"
    )
    assert ranked(fleet, "samples", chosen, "hide", "work") == {"main": 11}
    assert ranked(fleet, "samples", chosen, "tag", "host=b") == {"work": 10}
    other = fleet.value("SELECT selection('thread', 7, 'hide', 'work')")
    assert ranked(fleet, "samples", chosen, "stacks", other) == {"main": 11}
    with pytest.raises(sqlite3.Error, match="keeps no events, threads"):
        ranked(fleet, "samples", chosen, "samples", other)


# ---- Labels ----


@pytest.fixture
def labelled(open_trace):
    profile = Profile()
    for weight, labels in [
        (1, [("route", "/a"), ("status", 200)]),
        (10, [("route", "/b"), ("status", 200)]),
        (100, [("route", "/b"), ("status", 500)]),
        (1000, []),
    ]:
        profile.sample([profile.location((profile.function("serve"), 1))], [weight], labels)
    return open_trace(profile)


def test_samples_are_chosen_and_grouped_by_label(labelled):
    assert ranked(labelled, "label", "route=/b") == {"serve": 110}
    assert ranked(labelled, "label", "route=/b", "label", "status=200") == {"serve": 10}
    assert ranked(labelled, "label", "route=/b", "label", "route=/a") == {"serve": 111}
    assert ranked(labelled, "by", "label:status") == {"[none]": 1000, "500": 100, "200": 11}


# ---- Slices ----


def complete(name, tid, start, end):
    return {
        "ph": "X",
        "pid": 1,
        "tid": tid,
        "ts": start * 1000,
        "dur": (end - start) * 1000,
        "name": name,
    }


def test_a_range_of_time_cuts_slices_that_are_the_costs(open_trace, tmp_path, connect):
    events = [
        complete("frame", 1, 0, 100),
        complete("paint", 1, 30, 60),
        complete("zip", 2, 50, 145),
    ]
    db = open_trace(json.dumps(events).encode())
    db.execute("ATTACH ? AS saved", [str(tmp_path / "saved.db")])
    db.value("SELECT profimport_snapshot('saved')")
    for each in db, connect().attach(tmp_path / "saved.db"):
        assert ranked(each, "from", "40ms", "to", "90ms") == {
            "zip": 40 * MS,
            "frame": 30 * MS,
            "paint": 20 * MS,
        }
        assert ranked(each, "slice", "paint") == {"paint": 30 * MS}
        assert ranked(each, "slice", "frame", "to", "40ms", cost="total_weight") == {
            "frame": 40 * MS,
            "paint": 10 * MS,
        }


@pytest.mark.parametrize(
    "words, where",
    [
        (["slice", "*"], "1"),
        (["slower", "10ms"], "dur >= 10e6"),
        (["faster", "10ms"], "dur < 10e6"),
        (["slice", 1], "slice.id = 1"),
    ],
)
def test_samples_are_chosen_by_the_slices_of_their_thread(open_trace, words, where):
    db = open_trace(TESTDATA / "perfetto/server.pftrace")
    expected = db.value(
        f"""SELECT sum(samples) FROM profile_sample s WHERE EXISTS (
              SELECT 1 FROM slice JOIN thread_track t ON t.id = track_id
              WHERE t.utid = s.utid AND s.ts >= slice.ts AND s.ts < slice.ts + dur AND {where})"""
    )
    assert 0 < expected == sum(ranked(db, *words, cost="self_samples").values())


# ---- Names ----


@pytest.mark.parametrize(
    "pattern, name, expected",
    [
        ("[anon]", "[anon]", 1),
        ("[anon]", "main", 0),
        ("operator()", "Less::operator()", 1),
        ("push(", "push(int)", 1),
        (r"^runtime\.", "runtime.mallocgc", 1),
        (r"^runtime\.", "my_runtime.x", 0),
        ("Tree::insert", "void Tree<int>::insert(int)", 1),
        ("^Tree::insert$", "void Tree<int>::insert(int)", 1),
        ("(?i)^MAIN$", "main", 1),
        ("std::operator|", "main", 0),
        ("operator||(A, B)", "main", 0),
        ("Less::operator()", "Less::operator=", 0),
        ("Vec::operator*", "Vec::operator+", 0),
        ("^Vec::operator*$", "Vec::operator*", 1),
        ("operator()|operator[]", "Map::operator[]", 1),
        ("operator|main", "main", 1),
        ("^operator.*new$", "operator new", 1),
        ("(idle)", "on_idle_timeout", 0),
        ("(parse)", "parse_all", 1),
    ],
)
def test_a_name_matches_as_it_is_shown(connect, pattern, name, expected):
    assert connect().value("SELECT name_matches(?, ?)", pattern, name) == expected


def test_a_pattern_that_would_take_for_ever_is_an_error(open_trace):
    db = open_trace(folded(**{"main_" + "a" * 200 + "!b": 1}))
    with pytest.raises(sqlite3.Error, match="over the limit of time or memory"):
        ranked(db, "hide", "(a+)+b")


@pytest.mark.parametrize(
    "name, package",
    [
        ("java.util.HashMap.get", "java.util"),
        ("java/util/HashMap.get", "java/util"),
        ("net/http.(*conn).serve", "net/http"),
        ("runtime.mallocgc", "runtime"),
        ("void std::sort<int*>(int*, int*)", "std"),
        ("<alloc::vec::Vec<T> as core::ops::Drop>::drop", "alloc"),
        ("App!App.Main()", "App"),
        ("get (lib/site-packages/requests/api.py:73)", "requests"),
        ("JS:*map /app/node_modules/@scope/kit/index.js:3:1", "@scope/kit"),
        ("inflate.isra.0", "[unknown]"),
    ],
)
def test_frames_are_named_by_package(open_trace, name, package):
    db = open_trace(f"{name} 5\n".encode(), format="folded")
    assert ranked(db, "by", "package") == {package: 5}


def test_frames_are_named_by_line_and_file(open_trace):
    db = open_trace(b"main (a.py:3);parse (b.py:7) 30\nmain (a.py:3);parse (b.py:8) 20\n")
    assert ranked(db, "by", "line") == {"parse b.py:7": 30, "parse b.py:8": 20}
    assert ranked(db, "by", "file", cost="total_weight") == {"a.py": 50, "b.py": 50}
    lines = "SELECT line_number, self_weight FROM profile_line(selection('hide', 'parse'))"
    assert db.rows(lines) == [(3, 50)]


@pytest.mark.parametrize(
    "words, complaint",
    [
        (["hied", "x"], "unknown key 'hied'; the nearest are hide"),
        (["hide"], "each key needs a value"),
        (["focus", "prase"], "focus 'prase': no such function; the trace has parse, "),
        (["ignore", "zzz"], "no such function"),
        (["thread", "nobody"], "no such thread; the trace has none"),
        (["event", "cycles"], "no such event; the trace has samples"),
        (["slice", "request"], "no such slice"),
        (["label", "a=b"], "no such label"),
        (["tag", "a=b"], "matches no tag"),
        (["by", "label:a"], "by 'label:a': no such label; the trace has none"),
        (["by", "tag:a"], "by 'tag:a' matches no tag"),
        (["file", "other"], "matches no path"),
        (["from", "1s"], "its samples have no times"),
        (["from", "soon"], "from takes a time such as"),
        (["slower", "much"], "takes a duration"),
        (["label", "route"], "takes KEY=VALUE"),
        (["by", "colour"], "by takes function, line"),
        (["recursion", "yes"], "recursion takes fold"),
        (["samples", "all"], "takes the result of sample_set"),
    ],
)
def test_a_mistake_is_an_error_that_says_which(open_trace, words, complaint):
    with pytest.raises(sqlite3.Error, match=re.escape(complaint)):
        ranked(open_trace(folded(main_parse=1, main_emit=2)), *words)


def test_a_misspelt_label_to_group_by_offers_those_there_are(labelled):
    with pytest.raises(sqlite3.Error, match="no such label; the trace has status, route$"):
        ranked(labelled, "by", "label:stauts")


def test_a_tag_to_group_by_must_be_in_the_trace_but_not_in_the_chosen_files(fleet):
    with pytest.raises(sqlite3.Error, match="matches no tag in trace_file; .* has host, zone$"):
        ranked(fleet, "by", "tag:hots")
    assert ranked(fleet, "by", "tag:host", "file", "odd[1]") == {"[none]": 1000}


def test_a_name_that_only_the_chosen_samples_lack_is_no_mistake(fleet, tmp_path):
    (tmp_path / "runs/other.folded").write_bytes(folded(main_rare=1))
    assert ranked(fleet, "tag", "host=a", "focus", "rare") == {}


def test_a_changed_selection_is_refused(open_trace):
    db = open_trace(folded(main_parse=1))
    blob = db.value("SELECT selection('hide', 'parse')")
    for damaged in [blob[:-1], blob + b"\0", blob.replace(b"parse", b"parsf")]:
        with pytest.raises(sqlite3.Error, match="malformed selection"):
            db.rows("SELECT * FROM profile_function(?)", damaged)


# ---- Beside pprof ----


@pytest.mark.parametrize(
    "name", ["alloc_objects.pb.gz", "fgprof.pb.gz", "profile-with-labels.pb.gz", "large.cpu"]
)
@pytest.mark.parametrize("key", ["focus", "ignore", "hide", "show"])
def test_the_figures_are_those_of_pprof(corpus, open_trace, name, key):
    db = open_trace(corpus / "pprof" / name)
    event, unit = db.row("SELECT name, unit FROM profile_event WHERE is_default")
    names = db.column("SELECT name FROM profile_function WHERE event = ? LIMIT 6", event)
    pattern = "^(" + "|".join(re.escape(each) for each in names[::2]).replace("\\ ", " ") + ")$"
    flags = ["-top", "-nodefraction=0", "-symbolize=none", f"-{key}={pattern}"]
    scale = {"nanoseconds": ["-unit=ns"], "bytes": ["-unit=B"]}.get(unit, [])
    printed = go("tool", "pprof", *flags, *scale, corpus / "pprof" / name)
    row = (
        r"^ *(\d+)(?:ns|B)? +\S+% +\S+% +(\d+)(?:ns|B)? +\S+% +(.+?)(?: \((?:partial-)?inline\))?$"
    )
    expected = {
        name.replace("<unknown>", "[unknown]"): (int(own), int(total))
        for own, total, name in re.findall(row, printed, re.M)
    }
    ours = db.rows(
        """SELECT name, sum(self_weight), sum(total_weight) FROM profile_function(selection(?, ?))
           WHERE event = ? AND name != '[hidden]' GROUP BY name""",
        key,
        pattern,
        event,
    )
    assert {name: (own, total) for name, own, total in ours} == expected
    assert expected or key == "ignore"
