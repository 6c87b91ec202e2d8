"""Draws the ratios of docs/performance.md as docs/ratios.svg: a row for each kind of work, and a
dot for each problem.

Usage: python3 bench/chart.py > docs/ratios.svg
"""

import math
import re
from collections.abc import Iterator
from html import escape
from pathlib import Path
from typing import NamedTuple

PAGE = Path(__file__).parents[1] / "docs/performance.md"
WIDTH, LEFT, RIGHT, TOP, PITCH = 760, 310, 20, 40, 26
TICKS = [0.6, 0.8, 1, 1.25, 1.5, 2, 2.5, 3.3]


class Series(NamedTuple):
    label: str
    section: str  # how its heading starts
    columns: list[str]  # how their titles start
    has_times: bool = False  # whether a cell gives a time before its ratio


SERIES = [
    Series("bf16 matmul, over cuBLAS", "Matmul", ["Against cuBLAS"]),
    Series("with bias and GELU", "Matmul", ["Bias + GELU"]),
    Series("with bias and a residual", "Matmul", ["Bias + residual"]),
    Series("Quantised and grouped matmul, over PyTorch", "Other types", ["Ratio"]),
    Series("f16 convolution with bias and ReLU, over cuDNN", "Conv", ["Bias + ReLU"], True),
    Series("its gradients", "Conv", ["Data gradient", "Weights' gradient"], True),
    Series("Attention and LSTM, over cuDNN", "Attention", ["Against cuDNN"]),
    Series("Memory-bound work, over torch.compile", "Memory-bound", ["Ratio"]),
]


def ratios(page: str, series: Series) -> Iterator[float]:
    [section] = [text for text in page.split("\n## ") if text.startswith(series.section)]
    titles, _, *rows = (line.split("|")[1:-1] for line in re.findall(r"^\|.*", section, re.M))
    for wanted in series.columns:
        column = next(i for i, title in enumerate(titles) if title.strip().startswith(wanted))
        for row in rows:
            if "Geometric mean" not in row[0]:
                yield from map(float, re.findall(r"[\d.]+", row[column])[series.has_times :])


def place(ratio: float) -> float:
    share = math.log(ratio / TICKS[0]) / math.log(TICKS[-1] / TICKS[0])
    return round(LEFT + share * (WIDTH - LEFT - RIGHT), 1)


def text(x: float, y: float, anchor: str, words: str) -> str:
    return f'<text x="{x}" y="{y}" text-anchor="{anchor}">{escape(words)}</text>'


def drawing(page: str) -> Iterator[str]:
    bottom = TOP + PITCH * len(SERIES)
    yield (
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{WIDTH}" height="{bottom + 26}" '
        'font-family="sans-serif" font-size="12">'
    )
    yield '<rect width="100%" height="100%" fill="white"/>'
    yield text(WIDTH / 2, 22, "middle", "Brazen's speed over its peer's on an H100, by problem")
    for tick in TICKS:
        colour = "black" if tick == 1 else "#ddd"
        yield f'<path d="M{place(tick)} {TOP}V{bottom}" stroke="{colour}"/>'
        yield text(place(tick), bottom + 16, "middle", f"{tick:g}")
    for row, series in enumerate(SERIES):
        y = TOP + PITCH * (row + 0.5)
        yield text(LEFT - 12, y + 4, "end", series.label)
        for ratio in ratios(page, series):
            colour = "#1f6fb2" if ratio >= 1 else "#c8501e"
            yield f'<circle cx="{place(ratio)}" cy="{y}" r="5" fill="{colour}" opacity="0.6"/>'
    yield "</svg>"


if __name__ == "__main__":
    print(*drawing(PAGE.read_text(encoding="utf-8")), sep="\n")
