"""The CPU group. build/cpu_race does the timing, in one process with oneDNN."""

import json
import subprocess
from collections.abc import Iterator
from pathlib import Path

from racing.report import Entry, Row


def race(program: Path) -> Iterator[Row]:
    with subprocess.Popen([program], stdout=subprocess.PIPE, text=True) as process:
        for line in process.stdout or ():
            row = json.loads(line)
            ours = Entry("brazen", row.get("impl", ""), row["brazen_us"])
            yield Row(row["group"], row["problem"], {row["peer"]: row["peer_us"]}, [ours])
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, program)
