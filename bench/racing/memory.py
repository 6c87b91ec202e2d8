"""Races rows of the text form against PyTorch, eager and compiled, and against a plain copy."""

import multiprocessing
import sys
from collections.abc import Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from functools import partial

import torch

from racing import attention, brazen, llm, timing
from racing.memory_rows import ROWS, Peer, Problem, Tensors
from racing.report import Entry, Row

_SLOTS = {
    "src": brazen.SRC,
    "weights": brazen.WEIGHTS,
    "bias": brazen.BIAS,
    "dst": brazen.DST,
    "residual": brazen.post_op_slot(0),
    "mean": brazen.MEAN,
    "variance": brazen.VARIANCE,
    "scale": brazen.SCALE,
    "shift": brazen.SHIFT,
    **attention.SLOTS,
    **llm.SLOTS,
}
_SLOTS |= {f"diff_{name}": brazen.diff_slot(slot) for name, slot in _SLOTS.items()}
_COPIED_BYTES = 1 << 28
_TOLERANCE = 2**-5  # of a value plus the mean magnitude: both sides round to bf16, the peer often


def copy_ceiling(rounds: int) -> float:
    """The bytes read and written in a microsecond by the faster of two ways to copy."""
    src = torch.randn(_COPIED_BYTES // 4, device="cuda")
    dst = torch.empty_like(src)
    copies: dict[str, timing.Contestant] = {
        "memcpy": lambda _: dst.copy_(src),
        "kernel": lambda _: torch.neg(src, out=dst),
    }
    return 2 * _COPIED_BYTES / min(timing.race(copies, 1, rounds).values())


def _compiled(problem: Problem) -> Peer:
    torch.compiler.reset()  # rows share code, and would count as one another's recompiles
    peer: Peer = torch.compile(problem.peer, dynamic=False)
    return peer


def _compile_row(index: int) -> None:
    with torch.device("cuda"):
        inputs = ROWS[index].inputs()
    _compiled(ROWS[index])(inputs)


def compile_peers(indices: Sequence[int]) -> None:
    """Fills torch.compile's disk cache, a row in each process."""
    with ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn")) as pool:
        list(pool.map(_compile_row, indices))


def _mismatch(got: Tensors, want: Tensors) -> str | None:
    for name, tensor in want.items():
        size = tensor.float().abs()
        typical = size.mean()
        if "query" in got:  # causal attention's first tokens, and their errors, are far larger
            typical = torch.maximum(typical, size.mean(-1, keepdim=True))
        close = (got[name].float() - tensor.float()).abs_() <= _TOLERANCE * (size + typical)
        if count := int((~close).sum()):
            return f"{count} of {name}'s {tensor.numel()} values differ from the peer's"
    return None


def _bind(primitive: brazen.Primitive, sets: Sequence[Tensors]) -> timing.Contestant:
    scratch = torch.empty(primitive.scratch_bytes, dtype=torch.uint8, device="cuda")
    runs = [
        primitive.bind(
            {_SLOTS[name]: t.data_ptr() for name, t in tensors.items()}
            | ({brazen.SCRATCH: scratch.data_ptr()} if primitive.scratch_bytes else {})
        )
        for tensors in sets
    ]
    return lambda i: (runs[i](), scratch)  # naming the scratch keeps it alive


def _rivals(problem: Problem, inputs: Sequence[Tensors]) -> dict[str, timing.Contestant]:
    """Those that PyTorch has for this problem."""

    def run(rival: Peer, index: int) -> Tensors:
        return rival(inputs[index])

    found: dict[str, timing.Contestant] = {}
    for name, rival in problem.rivals.items():
        try:
            run(rival, 0)
            found[name] = partial(run, rival)
        except RuntimeError as error:
            print(f"race.py: {problem.name} has no {name}: {error}", file=sys.stderr)
    return found


def race(
    problem: Problem,
    primitives: Mapping[str, brazen.Primitive | brazen.BrazenError],
    rounds: int,
    ceiling: float | None,
    *,
    compiles: bool,
) -> Row:
    """Times the peers, and those of `primitives` that agree with eager PyTorch."""
    with torch.device("cuda"):
        inputs = [problem.inputs()]
        want = problem.peer(inputs[0])
        moved = sum(t.nbytes for name, t in (inputs[0] | want).items() if name in _SLOTS)
        inputs += [problem.inputs() for _ in range(timing.sets_for(moved) - 1)]
    sets = [
        {name: t for name, t in given.items() if name in _SLOTS}
        | {name: torch.empty_like(t) for name, t in want.items()}
        for given in inputs
    ]
    peers: dict[str, timing.Contestant] = {"eager": lambda i: problem.peer(inputs[i])}
    peers |= _rivals(problem, inputs)
    if compiles:
        compiled = _compiled(problem)
        peers["compiled"] = lambda i: compiled(inputs[i])

    entries, ours = [], {}
    for name, primitive in primitives.items():
        if isinstance(primitive, brazen.BrazenError):
            entries.append(Entry(name, error=str(primitive)))
            continue
        run = _bind(primitive, sets)
        for output in want:
            sets[0][output].fill_(float("nan") if want[output].is_floating_point() else -1)
        run(0)
        error = _mismatch(sets[0], want)
        entries.append(Entry(name, primitive.impl, error=error))
        if not error:
            ours[name] = run

    times = timing.race(peers | ours, len(sets), rounds)
    for entry in entries:
        entry.us = times.get(entry.name)
    peer_times = {name: times[name] for name in peers}
    return Row(
        problem.group, problem.name, peer_times, entries, copy_us=ceiling and moved / ceiling
    )
