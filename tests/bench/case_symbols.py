"""Many open traces of one large binary."""

import os
import shutil

from support import db, dwarf


def case_shared_symbols(bench):
    """a hundred open traces of node against one"""
    node = os.path.realpath(shutil.which("node") or bench.conda("nodejs").with_name("node"))
    starts = sorted(code.start for code in dwarf.symbols(node).values())
    if not starts:  # It is stripped.
        listing = dwarf.run("nm", "-D", "--defined-only", node).splitlines()
        starts = sorted(int(line.split()[0], 16) for line in listing if " T " in line)
    step = len(starts) // 300

    def shell(count):
        script = [f".load {db.EXTENSION}"]
        for number in range(count):
            path = dwarf.sampling(node, starts[number::step]).write(bench.scratch / f"{number}")
            script += [
                f"CREATE VIRTUAL TABLE temp.t{number} "
                f"USING profile_function({db.quote(str(path))});",
                f"SELECT count(*) FROM t{number};",
            ]
        path = bench.scratch / f"{count}.sql"
        path.write_text("\n".join(script))
        words = ["sqlite3", "-init", os.devnull, "-bail", ":memory:", f".read {path}"]
        return bench.command(f"{count} open", *words)

    one, hundred = bench.measure(shell(1), shell(100))
    ratio = hundred.megabytes / one.megabytes
    bench.target(f"{ratio:.1f} times the memory of one", ratio, at_most=4)
