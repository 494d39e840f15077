"""Writes the profile in this folder, which is built and not recorded: python3 make.py"""

import sys
from pathlib import Path

HERE = Path(__file__).resolve().parent
sys.path.insert(0, str(HERE.parents[1] / "tests"))

from support.pprof import Profile  # noqa: E402

profile = Profile(("samples", "count"), ("cpu", "nanoseconds"))
server = profile.mapping("/srv/server", 0x400000, 0x500000, 0, "ab" * 20)
main, serve, escape = (
    profile.function(f"main.{name}", "main.go") for name in ("main", "serve", "escape")
)
root = profile.location((main, 12), mapping=server, address=0x401000)
inlined = profile.location((escape, 80), (serve, 41), mapping=server, address=0x402000)
unnamed = profile.location(mapping=server, address=0x403000)
profile.sample([inlined, root], [3, 30_000_000], [("route", "/search"), ("size", 512, "bytes")])
profile.sample([inlined, root], [1, 10_000_000], [("route", "/home")])
profile.sample([unnamed, root], [2, 20_000_000], pack=False)
(HERE / "cpu.pb").write_bytes(bytes(profile))
