"""The HTML export, opened from disk in Chromium and Firefox."""

import random
from collections import Counter
from xml.etree import ElementTree

import pytest

from support import pprof, shared_trace
from support.browser import DOWN, ENTER, ESCAPE, browser, chromium_only, driver  # noqa: F401
from support.program import Program
from support.shared_trace import MARKUP, MS

# ruff: noqa: F811
PAGE = "SELECT html FROM profile_html"


@pytest.fixture
def show(browser, tmp_path):
    def show(html, address=""):
        (tmp_path / "page.html").write_text(html)
        browser.open("about:blank")
        browser.open(f"{(tmp_path / 'page.html').as_uri()}#{address}")

    return show


@pytest.fixture
def run(show, open_trace, tmp_path):
    db = open_trace(shared_trace.write(tmp_path)[0])
    show(db.value(f"{PAGE}(NULL, NULL, ?)", MARKUP))
    return db


def box(browser, name):
    return browser.one(f'.box[aria-label="{name}"]')


def row_of_boxes(browser, row):
    """Their names and their percentages of the graph's width, from the left."""
    return browser.run(
        """const boxes = [...document.querySelectorAll('.box')];
           const tops = [...new Set(boxes.map(box => box.offsetTop))].sort((a, b) => a - b);
           return boxes.filter(box => box.offsetTop == tops[arguments[0]])
             .map(box => box.ariaLabel + ' ' + Math.round(parseFloat(box.style.width)))""",
        row,
    )


def table(browser, within="#tables"):
    """For each row: the whole name, and the exact figures."""
    rows = browser.run(
        """return [...document.querySelectorAll(arguments[0] + ' tbody tr')].map(row =>
             [...row.querySelectorAll('.cost, .function')].map(cell => cell.title))""",
        within,
    )
    return [(row[-1], *(float(each.replace(",", "")) for each in row[:-1])) for row in rows]


def choose(browser, field, text):
    options = browser.all(f"#{field} option")
    next(each for each in options if each.text == text).click()
    browser.settle()


def test_zoom_search_invert_and_back(browser, run):
    assert browser.text("#summary") == "cpu-clock:u: 100 ms, 100 samples"
    assert row_of_boxes(browser, 1) == ["main 75", "start 25"]
    browser.double_click(box(browser, "work"))
    assert row_of_boxes(browser, 3) == ["alloc 60", f"{MARKUP} 40"]
    assert browser.text("#card .figures").startswith("Total 25.00% 25.0 ms, 25 samplesSelf 0.00%")
    browser.type("#search", "allo")
    assert browser.text("#matched") == "Matched: 40.00% (self 40.00%), 60.00% of the zoomed frame"
    browser.screenshot("html-graph")
    browser.click(browser.link("Inverted"))
    assert row_of_boxes(browser, 1) == ["parse 50", "alloc 40", f"{MARKUP} 10"]
    browser.click(box(browser, "alloc"))
    assert row_of_boxes(browser, 2) == ["render 63", "work 38"]
    browser.click(browser.link("Reset zoom"))
    assert len(row_of_boxes(browser, 1)) == 3
    for _ in range(3):
        browser.back()
    assert row_of_boxes(browser, 3) == ["alloc 60", f"{MARKUP} 40"]
    browser.type("#search", "nothing")
    assert browser.text("#matched").startswith("No function matches")


def test_the_keyboard(browser, run):
    browser.press("/parse" + ENTER + DOWN * 3 + ENTER)
    assert (browser.value("#search"), browser.text("#card .name")) == ("parse", "parse")
    browser.press(ESCAPE)
    assert browser.text("#card .name") == "serve"
    browser.press("f")
    assert browser.text("h2") == "serve"


def test_functions_with_callers_and_callees(browser, run):
    browser.click(browser.link("Functions"))
    assert table(browser)[:4] == [
        ("parse", 50 * MS, 50 * MS),
        ("alloc", 40 * MS, 40 * MS),
        (MARKUP, 10 * MS, 10 * MS),
        ("main", 0, 75 * MS),
    ]
    browser.click(browser.link("Total"))
    assert [row[0] for row in table(browser)[:3]] == ["main", "serve", "parse"]
    browser.click(browser.link("parse"))
    assert table(browser, ".callers") == [("parse", 50 * MS), ("serve", 50 * MS)]
    browser.click(browser.link("serve"))
    assert table(browser, ".callees") == [("parse", 50 * MS), ("render", 25 * MS)]
    browser.screenshot("html-function")
    browser.click(browser.link("Find it in the graph"))
    assert browser.texts(".box.match") == ["serve"]


def test_a_choice_of_event_and_thread(browser, run):
    assert browser.texts("#thread option") == [
        "All",
        "server",
        "worker",
        "worker (101)",
        "worker (102)",
    ]
    choose(browser, "thread", "worker")
    assert row_of_boxes(browser, 3) == ["alloc 60", f"{MARKUP} 40"]
    choose(browser, "thread", "worker (101)")
    assert browser.text("#summary") == "cpu-clock:u: 15.0 ms, 15 samples"
    choose(browser, "event", "page-faults")
    assert row_of_boxes(browser, 2) == ["touch 100"]


def test_names_stay_text_and_nothing_is_loaded(browser, run):
    assert browser.text("h1") == browser.driver.title == MARKUP
    browser.click(browser.link("Functions"))
    browser.click(browser.link("onerror"))
    assert browser.text("h2") == MARKUP
    assert (
        browser.all("img") == browser.run("return performance.getEntriesByType('resource')") == []
    )


def test_the_search_finds_what_name_matches_does(browser, show, open_trace):
    names = [
        "v8::internal::(anonymous namespace)::Invoke(v8::Isolate*, int)",
        "std::vector<int>::push_back(int const&)",
        "JS:*count /srv/app.js:2:15",
        *["LoadIC", "StoreIC", "Load", "[unknown]", "know", "get[]", "a+b", "aab"],
        *["Set::operator|", "Set::operator()", "Set::operator=", "(idle)", "on_idle"],
    ]
    db = open_trace("".join(f"main;{name} 1\n" for name in names).encode())
    show(db.value(PAGE), "view=functions")
    shown = db.column("SELECT short_label FROM profile_function WHERE length(name) > 20")
    assert len(set(shown) - set(names)) == 3
    terms = [
        "(Load|Store)IC",
        r"Load\w+",
        "LoadIC ",
        "[unknown]",
        "get[",
        "a+b",
        "^Load$",
        "(?i)load",
        "push_back$",
        *["Set::operator|", "operator()", "operator|aab", "(idle)"],
    ]
    matches = "name_matches(trim(?), name, label, short_label)"
    for term in shown + terms:
        browser.type("#search", term)
        wanted = db.column(
            f"SELECT label FROM profile_function WHERE {matches}",
            term,
        )
        assert wanted and sorted(row[0] for row in table(browser)) == sorted(wanted), term


@pytest.mark.parametrize("unit", ["nanoseconds", "bytes", "cycles"])
def test_amounts_are_as_format_cost_writes_them(browser, show, open_trace, unit):
    weights = [1, 999, 1000, 1023, 1024, 9_995, 99_949, 999_499, 999_500, 1_234_567, 10**13, -2500]
    profile = pprof.Profile(("cost", unit))
    for weight in weights:
        profile.sample([profile.location((profile.function(f"f{weight}", "a.go"), 1))], [weight])
    db = open_trace(bytes(profile))
    show(db.value(PAGE), "view=functions")
    written = [each.removesuffix(" cycles") for each in browser.texts("td:first-child .amount")]
    assert written == [
        db.value("SELECT format_cost(?, ?)", each, unit).removesuffix(" cycles")
        for each in sorted(weights)[::-1]
    ]


@chromium_only
def test_a_profile_too_large_keeps_exact_costs_and_says_what_went(browser, show, open_trace):
    chance, names = random.Random(1), [f"f{number}" for number in range(2000)]
    stacks = [
        (["main", *chance.choices(names, k=100)], chance.randint(1, 9)) for _ in range(21_000)
    ]
    selves, totals = Counter(), Counter()
    for stack, weight in stacks:
        selves[stack[-1]] += weight
        totals.update(dict.fromkeys(stack, weight))
    folded = "".join(f"{';'.join(stack)} {weight}\n" for stack, weight in stacks)
    html = open_trace(folded.encode()).value(PAGE)
    assert len(html.encode()) < 8_000_000
    show(html, "view=functions")
    assert "of the whole were left out" in browser.text(".warning")
    for _ in range(3):
        browser.click(browser.one("button.more"))
    assert sorted(table(browser)) == sorted((name, selves[name], totals[name]) for name in totals)
    browser.type("#search", "f1999")
    assert browser.text("#matched").startswith(
        f"Matched: {100 * totals['f1999'] / totals['main']:.2f}% ("
    )
    browser.type("#search", "f199")
    assert browser.text("#matched").startswith("Matched: at least ")


def test_a_grey_box_opens(browser, show, open_trace):
    folded = "main;wide 6000\n" + "".join(f"main;straw{number} 1\n" for number in range(3000))
    show(open_trace(folded.encode()).value(PAGE))
    browser.click(browser.one(".box.narrow"))
    assert row_of_boxes(browser, 2)[-1] == "2,800 more 10"
    browser.click(box(browser, "straw0"))
    assert browser.text("#card .name") == "straw0"


def test_a_comparison(browser, show, open_trace, tmp_path):
    sides = {
        "before": (3, {"parse": 100, "steady": 200, "old": 30, "cache": 90, "rare": 1}),
        "after": (4, {"parse": 160, "steady": 200, "fresh": 40, "cache": 45, "rare": 2}),
    }
    for side, (runs, counts) in sides.items():
        for number in range(runs):
            program = Program(tmp_path)
            for name in ["main", "parse", "steady", "old", "fresh", "cache", "rare"]:
                for count in range(counts.get(name, 0)):
                    program.run(["main", name], period=MS, tid=1 + count % 2, time=number)
                program._address(name, 100)
            (tmp_path / f"{side}{number}.data").write_bytes(bytes(program))
    db = open_trace(tmp_path / "*.data")
    show(db.value("SELECT html FROM profile_diff_html('before*', 'after*')"))
    assert browser.text("#summary").startswith(
        "cpu-clock: 421 ms → 447 ms (+6.2%) a run, from 3 runs before and 4 after."
    )
    colours = {
        each.get_attribute("aria-label"): each.get_attribute("class").split()[1]
        for each in browser.all(".box")
    }
    assert (
        colours.items()
        >= {
            "parse": "grew",
            "steady": "same",
            "old": "vanished",
            "fresh": "new",
            "cache": "shrank",
            "rare": "same",
        }.items()
    )
    svg = ElementTree.fromstring(
        db.value("SELECT svg FROM profile_diff_flamegraph('before*', 'after*')")
    )
    assert colours == {
        each[0].text.split()[0]: each.get("class").split()[0] for each in svg.iterfind(".//{*}svg")
    }
    browser.screenshot("html-change")
    browser.click(browser.link("Functions"))
    assert table(browser)[:2] == [
        ("parse", 100 * MS, 160 * MS, 60 * MS),
        ("cache", 90 * MS, 45 * MS, -45 * MS),
    ]
    verdicts = dict(zip(browser.texts("td.function"), browser.texts("td.verdict")))
    assert verdicts == dict(db.rows("SELECT name, verdict FROM profile_diff('before*', 'after*')"))
    assert verdicts["parse"] != verdicts["steady"] == "same"
    browser.screenshot("html-changes")
    choose(browser, "thread", "2")
    assert table(browser)[0] == ("parse", 50 * MS, 80 * MS, 30 * MS) and not browser.all(".verdict")
    show(
        db.value("SELECT html FROM profile_diff_html('before*', 'after*', NULL, 1)"),
        "view=functions",
    )
    assert table(browser)[0][:3] == pytest.approx(
        ("parse", 100 * 100 / 421, 100 * 160 / 447), abs=1e-3
    )


@chromium_only
def test_on_a_phone(browser, show, open_trace):
    names = ["Builtins_LoadIC", "Builtins_StoreIC", "v8::internal::Scavenger::Scavenge(int)"]
    html = open_trace("".join(f"main;{name};leaf 1\n" for name in names).encode()).value(PAGE)
    browser.become_phone(touch=True)
    show(html)
    assert browser.texts(".box")[2:5] == ["Builtins_LoadIC", "Builtins_StoreIC", "…Scavenge"]
    assert box(browser, "main").rect["height"] >= 24
    browser.tap(box(browser, "Builtins_StoreIC"))
    assert row_of_boxes(browser, 2) == ["Builtins_StoreIC 100"]
    browser.screenshot("html-phone")
    browser.tap(browser.link("callers and callees"))
    assert table(browser, ".callees") == [("leaf", 1)]
    assert browser.run("return document.documentElement.scrollWidth") == 390
