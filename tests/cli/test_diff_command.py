"""`diff`."""

import re
from xml.etree import ElementTree

import pytest
from running import refusal, rows, run, write_profile

USUAL = {"parse": 2000, "render": 5000, "log": 1000}
NOISE = [0.99, 1.01, 1.0, 0.995, 1.005]


@pytest.fixture
def side(tmp_path):
    """side(name, **changed): a folder of five runs whose means are USUAL, but for the changes."""

    def side(name, **changed):
        (tmp_path / name).mkdir()
        for number, noise in enumerate(NOISE):
            costs = {f: round(n * noise) for f, n in {**USUAL, **changed}.items() if n}
            write_profile(tmp_path / name / f"{number}.pb", costs, ("samples", "count"))
        return tmp_path / name

    return side


def test_the_table(side):
    lines = run("diff", side("a"), side("b", parse=3000, log=700, cache=600)).out.splitlines()
    change = r"\(\+16.\d%, \+1\d% to \+1\d%: grew\)"
    heading = f"samples: from 8,000 to 9,300 a run {change}; 5 runs before, 5 after"
    assert re.fullmatch(heading, lines[0])
    assert [(*cells[:4], cells[-1]) for cells in map(str.split, lines[2:5])] == [
        ("grew", "2,000", "3,000", "+1,000", "parse"),
        ("grew", "0", "600", "+600", "cache"),
        ("shrank", "1,000", "700", "-300", "log"),
    ]


def test_a_rename_hides_no_growth_beside_it(side):
    before, after = side("a", old=600), side("b", parse=3200, log=200, fresh=700)
    found = {row["name"]: row["verdict"] for row in rows("diff", before, after)}
    assert (found["parse"], found["log"], found["old"]) == ("grew", "shrank", "moved")


def test_unchanged_runs(side):
    before, after = side("a"), side("b")
    for other in [after, before, f"{after}/*.pb"]:
        done = run("diff", before, other, "--fail-over", "0")
        assert done.out.startswith("PASS: nothing grew by more than 0% and 1% of the run\n")
        assert done.err == ""
        assert re.search(r"would show a growth of \d+% .* With 20 runs a side", done.out)


@pytest.mark.parametrize(
    "changes, percent, culprit",
    [
        ({"parse": 2400}, "19%", "parse (+20.0%)"),
        ({"parse": 2400}, "21", None),
        ({"parse": 1000}, "0", None),
        ({"parse": 2004}, "0", None),
        ({"cache": 500}, "1000", "cache (new)"),
    ],
)
def test_fail_over(side, changes, percent, culprit):
    words = ["diff", side("a"), side("b", **changes)]
    run(*words)
    for more in [[], ["--json", "-n", "1"], ["--by", "line"]]:
        done = run(*words, *more, "--fail-over", percent, status=1 if culprit else 0)
        assert culprit in done.err if culprit else done.err == ""
        assert "--json" in more or done.out.startswith("FAIL: " if culprit else "PASS: ")


def test_the_floor_and_total_cost(side):
    words = ["diff", side("a"), side("b", cache=60), "--fail-over", "5"]
    run(*words)
    assert "0.5% of the run: cache (new)" in run(*words, "--floor", "0.5", status=1).out
    assert "goes with --fail-over" in refusal(*words[:3], "--floor", "2")
    words[2] = side("c", parse=4000)
    assert re.search(r"(?m)^grew +8,000 +10,000 .* main", run(*words, "--total", status=1).out)


def test_for_a_script(side):
    found = rows("diff", side("a"), side("b", parse=3000))
    assert {row["name"] for row in found} == {"main", *USUAL}
    wanted = {"event": "samples", "name": "parse", "before_self": 2000, "after_self": 3000}
    assert found[0].items() >= {**wanted, "verdict": "grew", "after_runs": 5}.items()


def test_by_call_and_by_line(side):
    words = ["diff", side("a"), side("b", parse=3000), "--by"]
    assert re.search(r"(?m)^grew .* parse +main$", run(*words, "call").out)
    assert re.search(r"(?m)^grew .* parse +main\.go:2$", run(*words, "line").out)


def test_shares_forgive_a_longer_recording(side):
    words = ["diff", side("a"), side("b", **{name: 2 * n for name, n in USUAL.items()})]
    run(*words, "--fail-over", "10", status=1)
    run(*words, "--fail-over", "10", "--shares")


def test_choosing_samples(side):
    words = ["diff", side("a"), side("b", log=2000), "--fail-over", "10"]
    run(*words, "--ignore", "log")
    run(*words, "--focus", "log", status=1)


def test_files_are_chosen_on_both_sides_and_rows_by_the_selection(side):
    words = ["diff", side("a"), side("b", parse=3000)]
    assert "2 runs before, 2 after" in run(*words, "--file", "*/0.pb", "--file", "*/1.pb").out
    ((row),) = rows(*words, "--by", "file")
    assert (row["before_self"], row["after_self"]) == (8000, 9000)


def test_instances_of_a_template_are_told_apart(side):
    before = side("a", **{"app::stage<int>": 500, "app::stage<float>": 500})
    after = side("b", **{"app::stage<int>": 900, "app::stage<float>": 100})
    text = run("diff", before, after, "--markdown").out
    assert re.search(r"grew.*stage<int>", text) and re.search(r"shrank.*stage<float>", text)


def test_the_picture_is_written_also_on_failure(side, tmp_path):
    picture = tmp_path / "x.svg"
    run("diff", side("a"), side("b", cache=900), "-o", picture, "--fail-over", "5", status=1)
    assert "cache" in "".join(ElementTree.parse(picture).getroot().itertext())


def test_one_run_a_side(side):
    before, after = side("a"), side("b", parse=3000)
    text = run("diff", before / "0.pb", "-", input=(after / "0.pb").read_bytes()).out
    assert re.search(r"(?m)^grew .* parse", text) and "1 run before, 1 after" in text


def test_a_gate_never_passes_on_bad_input(side, tmp_path):
    before, after = side("a"), side("b")
    other = write_profile(tmp_path / "heap.pb", {"parse": 5}, ("space", "bytes"))
    assert "heap.pb: no sample of samples" in refusal("diff", before, other)
    (tmp_path / "empty").mkdir()
    assert "empty" in refusal("diff", before, tmp_path / "empty")
    (after / "bad.data").write_bytes(b"PERFILE2" + bytes(32))
    assert "bad.data" in run("diff", before, after).err
    assert "bad.data" in refusal("diff", before, after, "--fail-over", "10")
