"""Results, and how they are printed. A ratio is the fastest peer's time over Brazen's."""

import json
import statistics
from collections import defaultdict
from dataclasses import dataclass, field
from typing import TextIO


@dataclass
class Entry:
    """One Brazen contestant in one race. It has a time or an error."""

    name: str
    impl: str = ""
    us: float | None = None
    error: str | None = None


@dataclass
class Row:
    group: str
    problem: str
    peers: dict[str, float]
    entries: list[Entry]
    asides: dict[str, float] = field(default_factory=dict)  # peers with a ratio of their own
    copy_us: float | None = None  # the time to move its bytes at the speed of a copy


class Report:
    """Prints each row as it comes, as a table and as JSON lines; either may be None."""

    def __init__(self, table: TextIO | None, json_lines: TextIO | None) -> None:
        self._table, self._json_lines = table, json_lines
        self._ratios: dict[tuple[str, str], list[float]] = defaultdict(list)
        self._rows: dict[str, int] = defaultdict(int)
        self.failures = 0

    def say(self, line: str) -> None:
        if self._table:
            print(line, file=self._table, flush=True)

    def _record(self, **fields: object) -> None:
        if self._json_lines:
            print(json.dumps(fields), file=self._json_lines, flush=True)

    def add(self, row: Row) -> None:
        peers = "  ".join(f"{name} {us:.1f}" for name, us in (row.peers | row.asides).items())
        self.say(f"{row.group} {row.problem}  {peers}")
        self._rows[row.group] += 1
        for aside in row.asides:
            self._rows[f"{row.group} against {aside}"] += 1
        width = max(len(entry.name) for entry in row.entries)
        for entry in row.entries:
            self.say(f"    {entry.name:{width}} {self._add_entry(row, entry)}".rstrip())

    def _add_entry(self, row: Row, entry: Entry) -> str:
        peer, peer_us = min(row.peers.items(), key=lambda item: item[1])
        ratio = peer_us / entry.us if entry.us else None
        share = row.copy_us / entry.us if row.copy_us and entry.us else None
        self._record(
            group=row.group,
            problem=row.problem,
            contestant=entry.name,
            impl=entry.impl,
            peer=peer,
            peer_us=peer_us,
            peers=row.peers | row.asides,
            brazen_us=entry.us,
            ratio=ratio,
            share_of_copy=share,
            error=entry.error,
        )
        if not entry.us or not ratio:
            self.failures += 1
            return f"FAILED {entry.impl}: {entry.error}"
        self._ratios[row.group, entry.name].append(ratio)
        text = f"{entry.us:9.1f} us  ratio {ratio:.3f}"
        if share:
            text += f"  {share:4.0%} of a copy"
        for aside, us in row.asides.items():
            self._ratios[f"{row.group} against {aside}", entry.name].append(us / entry.us)
            text += f" ({us / entry.us:.3f})"
        return f"{text}  {entry.impl}"

    def summarise(self) -> None:
        if self._ratios:
            self.say("\ngeometric means")
        for (group, name), ratios in self._ratios.items():
            mean, lowest, rows = statistics.geometric_mean(ratios), min(ratios), self._rows[group]
            self.say(
                f"    {group:28} {mean:.3f}  lowest {lowest:.3f}  "
                f"{len(ratios)} of {rows} rows  {name}"
            )
            self._record(
                group=group, contestant=name, geometric_mean=mean, lowest=lowest, rows=len(ratios)
            )
