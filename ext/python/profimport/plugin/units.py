"""Costs as people read them: 42.0 s, 108 GiB."""

from __future__ import annotations

Scale = list[tuple[float, str]]  # Each size with its symbol, from the greatest.

TIME: Scale = [(1e9, "s"), (1e6, "ms"), (1e3, "µs"), (1, "ns")]
BYTES: Scale = [(2**40, "TiB"), (2**30, "GiB"), (2**20, "MiB"), (2**10, "KiB"), (1, "B")]
NANOSECONDS = {"nanoseconds": 1, "microseconds": 1e3, "milliseconds": 1e6, "seconds": 1e9}


def scale(unit: str | None) -> Scale:
    """The browser gets this too, for the costs that it writes itself."""
    if unit in NANOSECONDS:
        return [(size / NANOSECONDS[unit], symbol) for size, symbol in TIME]
    if unit == "bytes":
        return BYTES
    counted: Scale = [(1e12, "T"), (1e9, "G"), (1e6, "M"), (1, "")]
    word = "" if unit in (None, "count") else f" {unit}"
    return [(size, f"{symbol}{word}".strip()) for size, symbol in counted]


def cost(weight: float | None, unit: str | None) -> str:
    if not weight:
        return "0"
    steps = scale(unit)
    size, symbol = next((step for step in steps if abs(weight) >= step[0]), steps[-1])
    number = weight / size
    is_whole = abs(number) >= 100 or (size == 1 and number == int(number))
    return f"{number:,.{0 if is_whole else 1 if abs(number) >= 10 else 2}f} {symbol}".strip()


def count(number: float, noun: str) -> str:
    plural = noun + ("es" if noun.endswith("s") else "s")
    return f"{number:,.0f} {noun if number == 1 else plural}"


def percent(part: float | None, whole: float | None) -> float:
    return 100 * (part or 0) / whole if whole else 0
