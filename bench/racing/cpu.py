"""The CPU group. build/cpu_race does the timing, in one process with oneDNN."""

import json
import re
import subprocess
from collections.abc import Iterator, Sequence
from pathlib import Path

from racing import layers
from racing.report import Entry, Row

_FORWARD = "--conv --dir=FWD_I --stag=axb --dtag=axb --bia-dt=f32 --attr-post-ops=relu"
_MOST_BATCH, _MOST_ROWS = 8, 4096


def _arguments(listed: Sequence[str]) -> Iterator[str]:
    """Convolutions and unbatched matmuls, cut down to what a few cores would be given."""
    for problem in listed:
        operands = layers.operands(problem)
        if len(operands) == 1:
            layer = re.sub(r"mb(\d+)", lambda mb: f"mb{min(int(mb[1]), _MOST_BATCH)}", operands[0])
            yield f"{_FORWARD} {layer}"
        elif [len(dims) for dims in layers.dims(problem)] == [2, 2]:
            (m, k), _ = layers.dims(problem)
            yield f"{min(m, _MOST_ROWS)}x{k}:{operands[1]}"


def race(program: Path, listed: Sequence[str] | None) -> Iterator[Row]:
    """`listed` problems replace the standard ones."""
    arguments = ["--seconds=0.5", *_arguments(listed)] if listed else []
    with subprocess.Popen([program, *arguments], stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            row = json.loads(line)
            ours = Entry("brazen", row.get("impl", ""), row["brazen_us"])
            yield Row(row["group"], row["problem"], {row["peer"]: row["peer_us"]}, [ours])
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, program)
