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
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from racing import brazen, cpu, layers, scoreboard
from racing.report import Report
from racing.scoreboard import GROUPS, Shape

ALL_GROUPS = (*GROUPS, *layers.GROUPS, "attention", "rnn", "memory", "cpu")
DEFAULT_LIBRARY = Path(__file__).resolve().parent.parent / "build" / "libbrazen.so"


class UnavailableError(Exception):
    """This machine lacks something that a group needs."""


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
        epilog=f"rows (each matmul group has the first so many):\n{rows}",
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("--groups", type=parse_groups, help=f"of {','.join(ALL_GROUPS)}; default: all that can run")
    add(
        "--rows",
        type=lambda text: [parse_row(row.strip()) for row in text.split(",")],
        help="for the matmul groups: row numbers and any MxKxN, separated by commas",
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
        help="for the conv groups: one of benchdnn's lists of shapes; may be repeated",
    )
    add("--no-compile", action="store_true", help="leave torch.compile out of the memory group")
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


def open_devices(libraries: Sequence[Path], tunings: Sequence[str]) -> dict[str, brazen.Device]:
    devices = {}
    for library in libraries:
        for tuning in tunings:
            name = f"{library if len(libraries) > 1 else 'brazen'} {tuning}".strip()
            try:
                devices[name] = brazen.Device(library, tuning)
            except (OSError, brazen.BrazenError) as error:
                raise UnavailableError(str(error)) from error
    return devices


def try_create(
    device: brazen.Device, group: str, shape: Shape
) -> brazen.Matmul | brazen.BrazenError:
    try:
        return scoreboard.create(device, GROUPS[group], shape)
    except brazen.BrazenError as error:
        return error


def try_text(
    device: brazen.Device, text_form: brazen.TextForm, line: str
) -> brazen.Primitive | brazen.BrazenError:
    try:
        return brazen.Primitive(device, text_form.describe(line))
    except brazen.BrazenError as error:
        return error


def race_on_gpu(
    problems: Sequence[tuple[str, Shape]],
    devices: Mapping[str, brazen.Device],
    rounds: int,
    report: Report,
) -> None:
    with ThreadPoolExecutor() as pool:
        pending = [
            {name: pool.submit(try_create, device, *problem) for name, device in devices.items()}
            for problem in problems
        ]
        try:
            from racing import matmul  # PyTorch loads while the kernels compile
        except ImportError as error:
            pool.shutdown(cancel_futures=True)
            raise UnavailableError(str(error)) from error

    matmul.start(devices.values())
    report.say(f"{next(iter(devices.values())).name}, microseconds")
    for (group, shape), futures in zip(problems, pending, strict=True):
        primitives = {name: future.result() for name, future in futures.items()}
        report.add(matmul.race(group, shape, primitives, rounds))


def race_memory(
    bridge: Path, devices: Mapping[str, brazen.Device], options: argparse.Namespace, report: Report
) -> None:
    try:
        text_form = brazen.TextForm(bridge)
        from racing import matmul, memory
        from racing.memory_rows import ROWS
    except (OSError, ImportError) as error:
        raise UnavailableError(str(error)) from error

    rows = {i: row for i, row in enumerate(ROWS) if options.match.search(f"{row.group} {row.name}")}
    if not rows:
        raise UnavailableError(f"no row matches {options.match.pattern!r}")
    with ThreadPoolExecutor() as pool:
        pending = [
            {
                name: pool.submit(try_text, device, text_form, row.text)
                for name, device in devices.items()
            }
            for row in rows.values()
        ]
        if not options.no_compile:
            memory.compile_peers(list(rows))

    matmul.start(devices.values())
    ceiling = memory.copy_ceiling(options.rounds)
    name = next(iter(devices.values())).name
    report.say(f"{name}, microseconds; a copy moves {ceiling / 1e6:.2f} TB/s")
    for row, futures in zip(rows.values(), pending, strict=True):
        primitives = {name: future.result() for name, future in futures.items()}
        compiles = not options.no_compile
        try:
            report.add(memory.race(row, primitives, options.rounds, ceiling, compiles=compiles))
        except RuntimeError as error:  # PyTorch's
            print(f"race.py: {row.group} {row.name} failed: {error}", file=sys.stderr)
            report.failures += 1


def race_cudnn(
    bridge: Path,
    devices: Mapping[str, brazen.Device],
    groups: Sequence[str],
    options: argparse.Namespace,
    report: Report,
) -> None:
    try:
        text_form = brazen.TextForm(bridge)
        from racing import attention, convolution, matmul, memory
    except (OSError, ImportError) as error:
        raise UnavailableError(str(error)) from error

    rows = [
        row
        for group in groups
        for row in (
            attention.ROWS
            if group == "attention"
            else convolution.rows(text_form, group, options.layers)
        )
    ]
    rows = [row for row in rows if options.match.search(f"{row.group} {row.name}")]
    if not rows:
        raise UnavailableError(f"no row matches {options.match.pattern!r}")
    with ThreadPoolExecutor() as pool:
        pending = [
            {
                name: pool.submit(try_text, device, text_form, row.text)
                for name, device in devices.items()
            }
            for row in rows
        ]

    matmul.start(devices.values())
    report.say(f"{next(iter(devices.values())).name}, microseconds")
    for row, futures in zip(rows, pending, strict=True):
        primitives = {name: future.result() for name, future in futures.items()}
        try:
            report.add(memory.race(row, primitives, options.rounds, None, compiles=False))
        except RuntimeError as error:  # PyTorch's
            print(f"race.py: {row.group} {row.name} failed: {error}", file=sys.stderr)
            report.failures += 1


def race_rnn(
    bridge: Path, devices: Mapping[str, brazen.Device], rounds: int, report: Report
) -> None:
    try:
        text_form = brazen.TextForm(bridge)
        from racing import matmul, rnn
    except (OSError, ImportError) as error:
        raise UnavailableError(str(error)) from error

    primitives = {name: try_text(device, text_form, rnn.TEXT) for name, device in devices.items()}
    matmul.start(devices.values())
    report.say(f"{next(iter(devices.values())).name}, microseconds")
    try:
        report.add(rnn.race(primitives, rounds))
    except RuntimeError as error:  # PyTorch's
        print(f"race.py: rnn {rnn.NAME} failed: {error}", file=sys.stderr)
        report.failures += 1


def race_on_cpu(program: Path, report: Report) -> None:
    if not program.exists():
        raise UnavailableError(f"{program} is not built, for lack of oneDNN (docs/cpu.md)")
    for row in cpu.race(program):
        report.add(row)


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
        parts["the matmul groups"] = lambda: race_on_gpu(
            problems, open_devices(libraries, tunings), options.rounds, report
        )
    bridge = libraries[0].parent / "librace_text_form.so"
    if of_cudnn := [name for name in groups if name in (*layers.GROUPS, "attention")]:
        parts["the conv and attention groups"] = lambda: race_cudnn(
            bridge, open_devices(libraries, tunings), of_cudnn, options, report
        )
    if "rnn" in groups:
        parts["the rnn group"] = lambda: race_rnn(
            bridge, open_devices(libraries, tunings), options.rounds, report
        )
    if "memory" in groups:
        parts["the memory group"] = lambda: race_memory(
            bridge, open_devices(libraries, tunings), options, report
        )
    if "cpu" in groups:
        parts["the cpu group"] = lambda: race_on_cpu(libraries[0].parent / "cpu_race", report)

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
