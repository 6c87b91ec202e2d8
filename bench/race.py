#!/usr/bin/env python3
"""Races Brazen against its peers, and prints ratios with their geometric mean per group.

A ratio is the fastest peer's time over Brazen's. Both are measured in one process, interleaved in
shuffled order, on random data in buffers that rotate past the L2 cache. A Brazen result is checked
against the peer's before it is timed. The GPU groups need an NVIDIA GPU and PyTorch; the cpu group
needs build/cpu_race, which is built where CMake finds oneDNN. The memory group also gives each
row's bytes a second as a share of a large copy's. Exits 1 if anything failed.
"""

import argparse
import re
import subprocess
import sys
from collections.abc import Callable
from pathlib import Path

from racing import brazen, layers, scoreboard
from racing.parts import (
    LLM_GROUPS,
    TextRace,
    UnavailableError,
    open_devices,
    race_matmuls,
    race_on_cpu,
)
from racing.report import Report
from racing.scoreboard import GROUPS, Shape

LIST_GROUPS = (*layers.GROUPS, "matmul", "attention")
ALL_GROUPS = (*GROUPS, *LLM_GROUPS, *LIST_GROUPS, "rnn", "memory", "cpu")
DEFAULT_LIBRARY = Path(__file__).resolve().parent.parent / "build" / "libbrazen.so"


def parse_groups(text: str) -> list[str]:
    groups = [name.strip() for name in text.split(",")]
    for name in groups:
        if name not in ALL_GROUPS:
            raise argparse.ArgumentTypeError(f"{name!r} is not one of {', '.join(ALL_GROUPS)}")
    return groups


def parse_row(text: str) -> int | Shape:
    if match := re.fullmatch(r"([1-9]\d*)x([1-9]\d*)(?::\2)?x([1-9]\d*)", text):
        return Shape(*map(int, match.groups()))
    count = max(len(group.shapes) for group in GROUPS.values())
    if text.isdecimal() and int(text) < count:
        return int(text)
    raise argparse.ArgumentTypeError(
        f"{text!r} is not MxKxN, MxK:KxN or a row from 0 to {count - 1}"
    )


def parse_rounds(text: str) -> int:
    if not text.isdecimal() or int(text) < 1:
        raise argparse.ArgumentTypeError(f"{text!r} is not a positive number")
    return int(text)


def parse_arguments() -> argparse.Namespace:
    rows = "\n".join(f"  {i:2} {shape}" for i, shape in enumerate(GROUPS["plain"].shapes))
    parser = argparse.ArgumentParser(
        description=__doc__,
        epilog=f"rows (each of the first five groups has the first so many):\n{rows}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--groups", type=parse_groups, help=f"of {','.join(ALL_GROUPS)}; default: all that can run")
    add(
        "--rows",
        type=lambda text: [parse_row(row.strip()) for row in text.split(",")],
        help="for the first five groups: row numbers and any MxKxN, separated by commas",
    )
    add(
        "--match",
        type=re.compile,
        default="",
        help="for the other GPU groups: a pattern for the rows",
    )
    add(
        "--layers",
        type=layers.read,
        action="extend",
        metavar="FILE",
        help="for the conv, matmul, attention and cpu groups: a benchdnn list; may be repeated",
    )
    add("--no-compile", action="store_true", help="leave torch.compile out of the peers")
    add("--rounds", type=parse_rounds, default=21, help="timings per median (default: 21)")
    add(
        "--tunings",
        default="",
        metavar="'A;B'",
        help="race one contestant per tuning string; an empty one is the default tuning",
    )
    add(
        "--library",
        type=Path,
        action="append",
        help="a libbrazen.so to race; may be repeated (default: build/libbrazen.so)",
    )
    add(
        "--json",
        nargs="?",
        const="-",
        type=argparse.FileType("w"),
        metavar="FILE",
        help="write JSON lines to FILE, or in place of the table",
    )
    return parser.parse_args()


def main() -> int:
    options = parse_arguments()
    groups = options.groups or (GROUPS if options.rows or options.tunings else ALL_GROUPS)
    libraries = options.library or [DEFAULT_LIBRARY]
    tunings = [tuning.strip() for tuning in options.tunings.split(";")]
    problems = [
        (name, shape)
        for name in groups
        if name in GROUPS
        for shape in scoreboard.select(GROUPS[name], options.rows)
    ]
    if not problems and set(groups) <= set(GROUPS):
        sys.exit("race.py: the chosen groups have none of the chosen rows")

    report = Report(None if options.json is sys.stdout else sys.stdout, options.json)
    parts: dict[str, Callable[[], None]] = {}
    if problems:
        parts["the scoreboard's matmuls"] = lambda: race_matmuls(
            problems, open_devices(libraries, tunings), options.rounds, report
        )

    def text_race() -> TextRace:
        bridge = libraries[0].parent / "librace_text_form.so"
        devices = open_devices(libraries, tunings)
        return TextRace(
            bridge, devices, options.match, options.rounds, not options.no_compile, report
        )

    if of_llms := [name for name in groups if name in LLM_GROUPS]:
        parts["the quantised, gated and experts groups"] = lambda: text_race().llm(of_llms)
    if of_cudnn := [name for name in groups if name in LIST_GROUPS]:
        parts["the conv, matmul and attention groups"] = lambda: text_race().cudnn(
            of_cudnn, options.layers
        )
    if "rnn" in groups:
        parts["the rnn group"] = lambda: text_race().rnn()
    if "memory" in groups:
        parts["the memory group"] = lambda: text_race().memory()
    if "cpu" in groups:
        program = libraries[0].parent / "cpu_race"
        parts["the cpu group"] = lambda: race_on_cpu(program, options.layers, report)

    skipped = 0
    for part, run in parts.items():
        try:
            run()
        except UnavailableError as error:
            print(f"race.py: cannot run {part}: {error}", file=sys.stderr)
            skipped += 1
        except (brazen.BrazenError, subprocess.CalledProcessError) as error:
            print(f"race.py: {part} failed: {error}", file=sys.stderr)
            report.failures += 1
    report.summarise()
    return int(report.failures > 0 or skipped >= (1 if options.groups else len(parts)))


if __name__ == "__main__":
    sys.exit(main())
