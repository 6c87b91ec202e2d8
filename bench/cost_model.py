#!/usr/bin/env python3
"""Checks the cost model: times every configuration of seeded random problems on an NVIDIA GPU.

It prints the problems on which the library's own choice is over a tenth slower than the best, and
exits 1 if a result was wrong. Three in four are matmuls in bf16, and the rest convolutions in f16.
"""

import argparse
import math
import random
import statistics
import sys
from collections.abc import Iterator
from pathlib import Path

import torch

from racing import brazen, convolution, matmul, memory, products, timing
from racing.memory_rows import Problem
from racing.parts import Primitives, create_all, open_devices
from racing.report import Report

MOST_CHOICES, MOST_PRODUCTS, MOST_ELEMENTS, CLOSE = 28, 2e11, 1e8, 1.1


def size(least: int, most: int, multiple: int = 1) -> int:
    """Each octave is as likely as the next."""
    drawn = math.exp(random.uniform(math.log(least), math.log(most)))
    return max(round(drawn / multiple), 1) * multiple


def problems(text_form: brazen.TextForm) -> Iterator[Problem]:
    while True:
        multiple = random.choice((8, 64, 64, 128))
        if random.random() < 0.75:
            m, k, n = size(8, 32768), size(128, 16384, multiple), size(128, 16384, multiple)
            if m * k * n <= MOST_PRODUCTS and m * max(k, n) <= MOST_ELEMENTS:
                yield products.row(f"{m}x{k}:{k}x{n}", random.choice(list(products.EPILOGUES)))
            continue
        batch, side, kernel = size(1, 128), size(7, 128), random.choice((1, 3, 3))
        inputs, outputs, pixels = (
            size(32, 1024, multiple),
            size(32, 1024, multiple),
            batch * side**2,
        )
        layer = f"mb{batch}ic{inputs}ih{side}oc{outputs}kh{kernel}ph{kernel // 2}"
        work = pixels * inputs * outputs * kernel**2
        if work <= MOST_PRODUCTS and pixels * max(inputs, outputs) <= MOST_ELEMENTS:
            yield from convolution.rows(text_form, "conv", [layer])


def distinct(primitives: Primitives) -> Primitives:
    """Choices past the last wrap round. The library's own comes first."""
    found: Primitives = {}
    for primitive in primitives.values():
        found.setdefault(getattr(primitive, "impl", str(primitive)), primitive)
    return found


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--count", type=int, default=200)
    parser.add_argument("--seed", type=int, default=0)
    parser.add_argument("--json", type=argparse.FileType("w"), help="gets every time")
    options = parser.parse_args()
    torch.backends.cudnn.benchmark = False  # cuDNN only checks the results
    timing.graph_ms = 4.0  # long enough for the power limit to tell

    text_form = brazen.TextForm(options.build / "librace_text_form.so")
    random.seed(options.seed)
    source = problems(text_form)
    rows = [next(source) for _ in range(options.count)]
    tunings = [f"choice={i}" for i in range(MOST_CHOICES)]
    devices = open_devices([options.build / "libbrazen.so"], tunings)
    created = create_all(text_form, devices, [row.text for row in rows])
    matmul.start(devices.values())

    report, losses = Report(None, options.json), []
    for problem, primitives in zip(rows, created, strict=True):
        row = memory.race(problem, distinct(primitives), 5, None, compiles=False)
        report.add(row)
        for entry in row.entries:
            if entry.error:
                print(f"FAILED {problem.text} as {entry.name}: {entry.error}")
        chosen, best = row.entries[0], min(row.entries, key=lambda entry: entry.us or math.inf)
        if chosen.us and best.us:
            losses.append(chosen.us / best.us)
            if losses[-1] > CLOSE:
                print(f"{losses[-1]:.2f} {row.group} {row.problem}: {chosen.name}, not {best.name}")
    print(
        f"{sum(loss <= CLOSE for loss in losses)} of {len(rows)} within a tenth of the best; the "
        f"mean loss is {statistics.geometric_mean(losses) - 1:.1%}, the worst {max(losses) - 1:.0%}"
    )
    return int(report.failures > 0)


if __name__ == "__main__":
    sys.exit(main())
