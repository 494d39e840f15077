"""Checks that each folder includes only its own files and the layers below it."""

import re
import sys
from collections.abc import Iterator
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent

# From the bottom up. docs/architecture.md says what each holds.
LAYERS = [
    "base",
    "io",
    "object",
    "symbols",
    "profile",
    "builder",
    "analysis",
    "import",
    "session",
    "ext",
]

# An importer has no use for an analysis.
BARRED = {("import", "analysis")}


def fault(user: tuple[str, ...], used: tuple[str, ...]) -> str | None:
    """Why one path under src/ may not include the other, if it may not."""
    if LAYERS.index(used[0]) > LAYERS.index(user[0]) or (user[0], used[0]) in BARRED:
        return f"{user[0]} may not include {used[0]}"
    if user[0] == used[0] == "import" and len(used) > 2 and user[1] != used[1]:
        return "no importer includes another"
    return None


def includes(folder: Path) -> Iterator[tuple[Path, Path]]:
    """Each C file in the folder, with each file of src/ or ext/ that it includes."""
    for path in sorted(folder.rglob("*.[ch]")):
        for name in re.findall(r'^#include "(.+)"', path.read_text(), re.MULTILINE):
            places = (base / name for base in [path.parent, ROOT / "src", ROOT / "ext"])
            # One that is in none of them is generated.
            if found := next((place for place in places if place.exists()), None):
                yield path, found.resolve()


def place_of(path: Path) -> tuple[str, ...]:
    parts = path.relative_to(ROOT).parts
    return parts[1:] if parts[0] == "src" else parts


def circles(edges: set[tuple[Path, Path]]) -> list[Path]:
    """The folders that reach themselves through includes."""
    reach = set(edges)
    while more := {(a, d) for a, b in reach for c, d in edges if b == c} - reach:
        reach |= more
    return sorted(a for a, b in reach if a == b)


def main() -> int:
    faults, edges = [], set()
    for user, used in [*includes(ROOT / "src"), *includes(ROOT / "ext")]:
        if why := fault(place_of(user), place_of(used)):
            faults.append(f"{user.relative_to(ROOT)} includes {used.relative_to(ROOT)}: {why}")
        elif user.parent != used.parent:
            edges.add((user.parent, used.parent))
    faults += [
        f"{folder.relative_to(ROOT)} is in a circle of includes" for folder in circles(edges)
    ]
    for line in faults:
        print(line, file=sys.stderr)
    return 1 if faults else 0


if __name__ == "__main__":
    sys.exit(main())
