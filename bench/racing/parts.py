"""Runs each part of the race: creates Brazen's primitives, loads the peers, and reports rows."""

import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

from racing import brazen, cpu, layers, scoreboard
from racing.report import Report
from racing.scoreboard import GROUPS, Shape

if TYPE_CHECKING:
    from racing.memory_rows import Problem

LLM_GROUPS = ("s8", "fp8", "u4", "gated", "experts")
Primitives = dict[str, brazen.Primitive | brazen.BrazenError]


class UnavailableError(Exception):
    """This machine lacks something that a group needs."""


@contextmanager
def _needed() -> Iterator[None]:
    try:
        yield
    except (OSError, ImportError) as error:
        raise UnavailableError(str(error)) from error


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


def _try_create(
    device: brazen.Device, group: str, shape: Shape
) -> brazen.Matmul | brazen.BrazenError:
    try:
        return scoreboard.create(device, GROUPS[group], shape)
    except brazen.BrazenError as error:
        return error


def race_matmuls(
    problems: Sequence[tuple[str, Shape]],
    devices: Mapping[str, brazen.Device],
    rounds: int,
    report: Report,
) -> None:
    with ThreadPoolExecutor() as pool:
        pending = [
            {name: pool.submit(_try_create, device, *problem) for name, device in devices.items()}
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


def create_all(
    text_form: brazen.TextForm, devices: Mapping[str, brazen.Device], lines: Sequence[str]
) -> list[Primitives]:
    def create(device: brazen.Device, line: str) -> brazen.Primitive | brazen.BrazenError:
        try:
            return brazen.Primitive(device, text_form.describe(line))
        except brazen.BrazenError as error:
            return error

    with ThreadPoolExecutor() as pool:
        pending = [
            {name: pool.submit(create, device, line) for name, device in devices.items()}
            for line in lines
        ]
    return [{name: future.result() for name, future in row.items()} for row in pending]


@dataclass
class TextRace:
    """The groups whose problems are lines of the text form."""

    bridge: Path
    devices: Mapping[str, brazen.Device]
    match: re.Pattern[str]
    rounds: int
    compiles: bool  # whether torch.compile is among the peers
    report: Report

    def _create(self, lines: Sequence[str]) -> list[Primitives]:
        with _needed():
            text_form = brazen.TextForm(self.bridge)
        return create_all(text_form, self.devices, lines)

    def _start(self) -> None:
        from racing import matmul

        matmul.start(self.devices.values())
        self.report.say(f"{next(iter(self.devices.values())).name}, microseconds")

    @contextmanager
    def _reported(self, name: str) -> Iterator[None]:
        try:
            yield
        except RuntimeError as error:  # PyTorch's
            print(f"race.py: {name} failed: {error}", file=sys.stderr)
            self.report.failures += 1

    def _matching(self, rows: Sequence["Problem"]) -> dict[int, "Problem"]:
        found = {
            i: row for i, row in enumerate(rows) if self.match.search(f"{row.group} {row.name}")
        }
        if not found:
            raise UnavailableError(f"no row matches {self.match.pattern!r}")
        return found

    def _race(self, rows: Sequence["Problem"], *, against_copy: bool = False) -> None:
        from racing import memory

        rows = list(self._matching(rows).values())
        created = self._create([row.text for row in rows])
        self._start()
        ceiling = memory.copy_ceiling(self.rounds) if against_copy else None
        if ceiling:
            self.report.say(f"a copy moves {ceiling / 1e6:.2f} TB/s")
        compiles = self.compiles and against_copy
        for row, primitives in zip(rows, created, strict=True):
            with self._reported(f"{row.group} {row.name}"):
                self.report.add(
                    memory.race(row, primitives, self.rounds, ceiling, compiles=compiles)
                )

    def memory(self) -> None:
        with _needed():
            from racing import memory, memory_rows
        if self.compiles:
            memory.compile_peers(list(self._matching(memory_rows.ROWS)))
        self._race(memory_rows.ROWS, against_copy=True)

    def cudnn(self, groups: Sequence[str], listed: Sequence[str] | None) -> None:
        """Each group takes those of the `listed` problems that are of its kind."""
        with _needed():
            from racing import attention, convolution, products

            text_form = brazen.TextForm(self.bridge)
        convolutions, matmuls, attentions = (
            [problem for problem in listed or () if len(layers.operands(problem)) == count]
            for count in (1, 2, 3)
        )
        rows: list[Problem] = []
        for group in groups:
            if group == "matmul":
                rows += map(products.row, matmuls)
            elif group == "attention":
                rows += map(attention.listed, attentions) if listed else attention.ROWS
            elif convolutions or not listed:
                rows += convolution.rows(text_form, group, convolutions)
        self._race(rows)

    def llm(self, groups: Sequence[str]) -> None:
        with _needed():
            from racing import llm
        self._race([row for row in llm.rows(compiles=self.compiles) if row.group in groups])

    def rnn(self) -> None:
        with _needed():
            from racing import rnn
        (primitives,) = self._create([rnn.TEXT])
        self._start()
        with self._reported(f"rnn {rnn.NAME}"):
            self.report.add(rnn.race(primitives, self.rounds))


def race_on_cpu(program: Path, listed: Sequence[str] | None, report: Report) -> None:
    if not program.exists():
        raise UnavailableError(f"{program} is not built, for lack of oneDNN (docs/cpu.md)")
    for row in cpu.race(program, listed):
        report.add(row)
