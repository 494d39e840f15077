"""Inverted trees, profile_zoom, and stacks through a function, against trees built in Python."""

import json
import random
import sqlite3
from collections import Counter
from xml.etree import ElementTree

import pytest

from support.program import Program

SVG = "{http://www.w3.org/2000/svg}"


@pytest.fixture
def recorded(open_trace, tmp_path):
    """A database and its stacks' weights. Functions recurse, and have several addresses."""
    chance, program, stacks = random.Random(3), Program(tmp_path), Counter()
    for _ in range(1500):
        stack = tuple(chance.choices("abcdef", [9, 5, 3, 2, 1, 1], k=chance.randrange(1, 9)))
        period = chance.choice([1, 2, 500])
        program.run(stack, period=period, site=chance.randrange(2))
        stacks[stack] += period
    return open_trace(program), stacks


def tree(stacks, inverted=False, searched=()):
    """Each path's self, total and matched weight."""
    nodes = {}
    for stack, weight in stacks.items():
        stack = stack[::-1] if inverted else stack
        for depth in range(len(stack) + 1):
            sums = nodes.setdefault(stack[:depth], [0, 0, 0])
            sums[0] += weight * (depth == len(stack))
            sums[1] += weight
            sums[2] += weight * any(name in searched for name in stack)
    return nodes


def children(nodes, path):
    return sorted((p for p in nodes if p and p[:-1] == path), key=lambda p: -nodes[p][1])


def zoom(db, inverted, root=None, search=None, focus=None, skip=None):
    """Each row's weights, key and count of children, by path."""
    paths, nodes, keys, counts = {}, {}, {}, {}
    for id, parent, depth, key, name, count, *weights in db.rows(
        """SELECT id, parent_id, depth, path, name, children, self_weight, total_weight,
             matched_weight FROM profile_zoom(NULL, 0, ?, ?, ?, ?, ?)""",
        *(inverted, root, search and json.dumps(search), focus, skip),
    ):
        path = paths[id] = paths[parent] + (name,) if depth else ()
        nodes[path], keys[path], counts[path] = weights, key, count
    return nodes, keys, counts


def test_inverted_tree(recorded):
    db, stacks = recorded
    paths, ours = {None: ()}, {}
    for id, parent, name, *weights in db.rows(
        """SELECT id, parent_id, name, self_weight, total_weight, 0
           FROM profile_tree(NULL, 0, 1) ORDER BY position"""
    ):
        paths[id] = paths[parent] + (name,)
        ours[paths[id]] = weights
    assert ours == {path: sums for path, sums in tree(stacks, inverted=True).items() if path}
    assert db.value("SELECT name FROM profile_tree(NULL, 0, 1) LIMIT 1") == "a"


@pytest.mark.parametrize("inverted", [0, 1])
@pytest.mark.parametrize("root", [(), ("b",), ("a", "c", "a")])
@pytest.mark.parametrize("skip", [0, 2])
def test_zoom_shows_what_is_wide_enough(recorded, inverted, root, skip):
    db, stacks = recorded
    whole = tree(stacks, inverted, "ef")
    nodes, _, counts = zoom(db, inverted, zoom(db, inverted)[1][root], ["e", "f", "z"], skip=skip)
    left = children(whole, root)[skip:]
    width = sum(whole[p][1] for p in left) if skip else whole[root][1]
    assert nodes == {
        path: sums
        for path, sums in whole.items()
        if path == root[: len(path)]
        or path in left
        or (path[: len(root) + 1] in left and sums[1] > width // 2000)
    }
    parents = Counter(path[:-1] for path in whole if path)
    assert counts == {path: parents[path] for path in nodes}
    shown = [whole[path][1] for path in nodes if path in left]
    assert shown == sorted(shown, reverse=True)


def test_the_rest_of_very_many_children_can_be_reached(open_trace, tmp_path):
    program = Program(tmp_path)
    for i in range(2500):
        program.run(f"f{i}", period=1)
    db = open_trace(program)
    sql = """SELECT count(*) - 1, sum(children), sum(narrow_samples) FROM profile_zoom
             WHERE skip = ?"""
    assert [db.row(sql, skip) for skip in (0, 200, 600)] == [
        (200, 2500, 2300),
        (200, 2500, 2100),
        (1900, 2500, 0),
    ]


@pytest.mark.parametrize("inverted", [0, 1])
def test_focus_starts_at_the_outermost_call(recorded, inverted):
    db, stacks = recorded
    cut = Counter()
    for stack, weight in stacks.items():
        if "c" in stack:
            at = stack.index("c")
            cut[stack[: at + 1] if inverted else stack[at:]] += weight
    whole = tree(cut, inverted)
    wide = {path: sums for path, sums in whole.items() if sums[1] > whole[()][1] // 2000}
    assert zoom(db, inverted, focus="c")[0] == wide
    assert zoom(db, inverted, focus="nothing")[0] == {(): [0, 0, 0]}


@pytest.mark.parametrize("inverted", [0, 1])
def test_a_root_that_no_node_has(recorded, inverted):
    db, _ = recorded
    assert list(zoom(db, inverted, "2-1234")[0]) == [()]


def test_folded_stacks_through_a_function(recorded):
    db, stacks = recorded
    ours = dict(db.rows("SELECT stack, weight FROM profile_folded(NULL, 0, 'e')"))
    assert ours == {";".join(stack): weight for stack, weight in stacks.items() if "e" in stack}


@pytest.mark.parametrize("inverted", [0, 1])
def test_flame_graph_of_a_root(recorded, inverted):
    db, stacks = recorded
    key = zoom(db, inverted)[1]["b", "a"]
    kept = {s: w for s, w in stacks.items() if (s[::-1] if inverted else s)[:2] == ("b", "a")}
    whole = sum(kept.values())
    svg = ElementTree.fromstring(
        db.value("SELECT svg FROM profile_flamegraph(NULL, 0, ?, ?)", inverted, key)
    )
    boxes = [box[0].text.split("\n") for box in svg.find(f"{SVG}g[@class='boxes']")]
    assert [(lines[0], lines[-1][:7]) for lines in boxes[:3]] == [
        (name, "100.00%") for name in ("all", "b", "a")
    ]
    listed = [line.split() for line in svg.find(f"{SVG}metadata").text.splitlines()]
    assert sorted(name for _, _, name in listed) == list("abcdef")
    for own, total, name in listed:
        ends = sum(weight for stack, weight in kept.items() if stack[-1] == name)
        holds = sum(weight for stack, weight in kept.items() if name in stack)
        expected = pytest.approx((100 * ends / whole, 100 * holds / whole), abs=1e-4)
        assert (float(own), float(total)) == expected


@pytest.mark.parametrize(
    "arguments, complaint",
    [
        ("2", "inverted must be 0 or 1"),
        ("0, 'main'", "root must be a `path`"),
        ("0, NULL, 'main'", "search must be a JSON array"),
        ("0, NULL, '[[\"a\"]]'", "search must be a JSON array"),
        ("0, NULL, NULL, 5", "focus must be text"),
        ("0, NULL, NULL, NULL, -1", "skip must be a whole number"),
    ],
)
def test_bad_arguments(recorded, arguments, complaint):
    with pytest.raises(sqlite3.Error, match=complaint):
        recorded[0].rows(f"SELECT * FROM profile_zoom(NULL, 0, {arguments})")
