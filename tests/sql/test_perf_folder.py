"""The folder that `perf record --threads` writes."""

import gzip
import sqlite3

import pytest

from support import perf, scenes
from support import perfdata as pd

PERIODS = "SELECT period FROM perf_sample"


def write_folder(folder, parts, samples=300, compress=False):
    """The samples go to the parts in turn, and their periods count from 1."""
    data = scenes.plain(samples, round_every=0)
    start, rest = data.records[:2], data.records[2:]
    folder.mkdir()
    for number in range(parts):
        data.records = rest[number::parts]
        data.round(), data.round()
        if compress:
            data.compress(chunk=1001)
        (folder / f"data.{number}").write_bytes(b"".join(data.records))
    data.records = start
    data.features[pd.FEATURE_DIRECTORY] = data.words(1)
    return data.write(folder / "data")


@pytest.mark.parametrize("compress", [False, True], ids=["plain", "zstd"])
@pytest.mark.parametrize("parts", [1, 3, 40])
def test_the_parts_are_merged_by_time(open_trace, tmp_path, parts, compress):
    path = write_folder(tmp_path / "trace", parts, compress=compress)
    (path.parent / f"data.{parts}").write_bytes(b"")
    db = open_trace(path)
    assert db.column(PERIODS) == list(range(1, 301))
    assert db.stacks("rel_pc") == open_trace(scenes.plain(300)).stacks("rel_pc")
    assert db.problems() == {}


def test_a_part_that_is_missing_cut_or_gzipped(open_trace, tmp_path):
    path = write_folder(tmp_path / "trace", 4, samples=8)
    missing, cut, packed = (path.with_name(f"data.{number}") for number in range(3))
    missing.unlink()
    cut.write_bytes(cut.read_bytes()[:-20])
    packed.with_name("data.2.gz").write_bytes(gzip.compress(packed.read_bytes()))
    packed.unlink()
    db = open_trace(path)
    assert db.column(PERIODS) == [2, 3, 4, 7, 8]
    assert db.problems() == {"perf_part_missing": 1, "perf_truncated": 1}


def test_the_data_file_without_its_parts(open_trace, tmp_path):
    with pytest.raises(sqlite3.Error, match="copy the whole folder"):
        open_trace(write_folder(tmp_path / "trace", 0))


@pytest.mark.parametrize("options", [["--threads"], ["--threads", "-z"]], ids=" ".join)
def test_perf_agrees(open_trace, tmp_path, options):
    count = "awk 'BEGIN { while (i < 500000) i++ }'"
    if why := perf.record(
        tmp_path / "trace", "sh", "-c", f"{count} & {count}; wait", options=options
    ):
        pytest.skip(f"perf cannot record here: {why}")
    db = open_trace(tmp_path / "trace/data")
    ours = db.rows("SELECT ts, tid FROM perf_sample JOIN thread USING (utid) ORDER BY 1, 2")
    assert ours and ours == sorted((s.time, s.tid) for s in perf.script(tmp_path / "trace"))
