"""What holds for every format that is JSON."""

import json
import random
import sqlite3

import pytest

from support import specimens
from support.saved_text import SAVED_AS

FILES = {
    name: content.decode()
    for name, content in specimens.stored_traces().items()
    if content.startswith(b"{")
}
PROFILE = '{"nodes":[{"id":1,"callFrame":{"functionName":"%s"}}],%s"samples":[1],"timeDeltas":[1]}'


def everything(db):
    return (
        db.value("SELECT format FROM trace"),
        sorted(db.rows("SELECT event, stack, samples, weight FROM profile_folded")),
        db.rows("SELECT ts, weight, tid FROM stack_sample LEFT JOIN thread USING (utid)"),
        db.problems(),
    )


def names(db):
    return db.column("SELECT name FROM profile_function")


@pytest.mark.parametrize("name", FILES)
def test_text_as_people_save_it(open_trace, name):
    clean = everything(open_trace(FILES[name].encode()))
    pretty = json.dumps(json.loads(FILES[name]), indent="\t", ensure_ascii=False)
    for way, save in SAVED_AS.items():
        assert everything(open_trace(save(pretty))) == clean, way


@pytest.mark.parametrize("order", [sorted, reversed, lambda pairs: sorted(pairs)[::-1]])
@pytest.mark.parametrize("name", FILES)
def test_keys_in_any_order(open_trace, name, order):
    changed = json.loads(FILES[name], object_pairs_hook=lambda pairs: dict(order(pairs)))
    expected = everything(open_trace(FILES[name].encode()))
    assert everything(open_trace(json.dumps(changed).encode())) == expected


@pytest.mark.parametrize(
    "written, read",
    [
        (r"a\"\u00e9", 'a"é'),
        (r"\ud83c\udf75", "🍵"),
        (r"\ud83c\\x", "\ufffd\\x"),
        ("\udcff", "\ufffd"),
    ],
    ids=["escapes", "pair", "half a pair", "not UTF-8"],
)
def test_names_are_valid_text(open_trace, written, read):
    content = (PROFILE % (written, "")).encode(errors="surrogateescape")
    assert names(open_trace(content)) == [read]


def with_timestamps(items):
    head = '{"nodes":[{"id":1,"callFrame":{}}],"samples":[%s],"timestamps":['
    return (head % ",".join("1" * len(items)) + ",".join(items) + "]}").encode()


def test_long_arrays_of_numbers_in_every_spelling(open_trace):
    dice = random.Random(1)
    spellings = ["%d", " %d", "-%d", "%d.25"] * 5000 + ["%de1", '"%d"', "\n %d ", "-0.%d"]
    items = [dice.choice(spellings) % dice.randrange(1000) for _ in range(100_000)]
    expected = sorted(round(float(json.loads(item)) * 1000) for item in items)
    assert open_trace(with_timestamps(items)).column("SELECT ts FROM stack_sample") == expected


@pytest.mark.parametrize("wrong", ["", "07", "-", "1.", ".5", "+1", "1 2", "NaN"])
def test_a_long_array_ends_at_what_is_no_number(open_trace, wrong):
    db = open_trace(with_timestamps(["5"] * 3000 + [wrong] + ["6"] * 3000))
    assert db.column("SELECT ts FROM stack_sample")[-3000:] == [5000] * 3000
    assert db.problems()["json_malformed"] == 1


def test_what_follows_the_document_is_reported(open_trace):
    text = FILES["v8-current"].encode()
    *once, _ = everything(open_trace(text))
    assert everything(open_trace(text * 2)) == (*once, {"json_malformed": 1})


def test_naming_the_format_reads_a_file_whose_first_4_mib_say_nothing(open_trace):
    content = (
        '{"notes":[' + f'"{"x" * 1024}",' * 4200 + "0]," + (PROFILE % ("f", ""))[1:]
    ).encode()
    with pytest.raises(sqlite3.OperationalError, match="JSON, but like no profile.*format="):
        open_trace(content)
    assert names(open_trace(content, format="v8")) == ["f"]


def test_the_limit_of_nesting(open_trace):
    def nested(depth):
        return (PROFILE % ("f", f'"x":{"[" * depth}{"]" * depth},')).encode()

    assert names(open_trace(nested(4095))) == ["f"]
    with pytest.raises(sqlite3.OperationalError, match="limit of 4096 levels"):
        names(open_trace(nested(4096)))


def test_the_limit_of_a_string(open_trace):
    content = SAVED_AS["zstd"](PROFILE % ("x" * (129 << 20), ""))
    with pytest.raises(sqlite3.OperationalError, match="limit of 128 MiB"):
        names(open_trace(content))
