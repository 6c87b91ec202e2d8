"""Races an LSTM against cuDNN's, through torch.nn.LSTM, on the module's own parameters."""

from collections.abc import Mapping

import torch

from racing import brazen, timing
from racing.report import Entry, Row

STEPS, BATCH, WIDTH = 50, 64, 1024
NAME = f"f16 LSTM forward, {STEPS} steps, batch {BATCH}, width {WIDTH}"
TEXT = (
    "--rnn --alg=VANILLA_LSTM --tensors=src:f16:abc+dst:f16:abc+dst_state:f16+dst_cell:f16"
    "+weights:f16:abdec+state_weights:f16:abdec+bias:f16+state_bias:f16"
    f" t{STEPS}mb{BATCH}sic{WIDTH}"
)
_DST_STATE, _DST_CELL, _STATE_WEIGHTS, _STATE_BIAS = 66, 67, 68, 69
_TOLERANCE = 2**-8  # absolute: values are below 1, and the peer rounds its gates to f16

Tensors = dict[int, torch.Tensor]


def _outputs(module: torch.nn.LSTM, src: torch.Tensor) -> Tensors:
    with torch.no_grad():
        dst, (state, cell) = module(src)
    return {brazen.DST: dst, _DST_STATE: state, _DST_CELL: cell}


def _bind(
    primitive: brazen.Primitive, module: torch.nn.LSTM, src: torch.Tensor, outputs: Tensors
) -> timing.Contestant:
    slots = (brazen.WEIGHTS, _STATE_WEIGHTS, brazen.BIAS, _STATE_BIAS)
    scratch = torch.empty(primitive.scratch_bytes, dtype=torch.uint8, device=src.device)
    tensors: Tensors = {brazen.SRC: src, brazen.SCRATCH: scratch, **outputs}
    tensors.update(zip(slots, module.parameters(), strict=True))
    run = primitive.bind({slot: tensor.data_ptr() for slot, tensor in tensors.items()})
    return lambda _: (run(), tensors)  # naming the tensors keeps them alive


def _mismatch(got: Tensors, want: Tensors) -> str | None:
    for slot, tensor in want.items():
        close = (got[slot].float() - tensor.float()).abs_() <= _TOLERANCE
        if count := int((~close).sum()):
            return f"{count} of slot {slot}'s {tensor.numel()} values differ from the peer's"
    return None


def race(
    primitives: Mapping[str, brazen.Primitive | brazen.BrazenError],
    rounds: int,
    device: str = "cuda",
) -> Row:
    """One set of buffers serves, since a run moves more bytes than L2 holds."""
    module = torch.nn.LSTM(WIDTH, WIDTH).to(device, torch.float16)
    src = torch.randn(STEPS, BATCH, WIDTH, device=device, dtype=torch.float16)
    want = _outputs(module, src)
    contestants: dict[str, timing.Contestant] = {"cudnn": lambda _: _outputs(module, src)}
    entries = []
    for name, primitive in primitives.items():
        if isinstance(primitive, brazen.BrazenError):
            entries.append(Entry(name, error=str(primitive)))
            continue
        got = {slot: src.new_full(t.shape, float("nan")) for slot, t in want.items()}
        run = _bind(primitive, module, src, got)
        run(0)
        entries.append(Entry(name, primitive.impl, error=_mismatch(got, want)))
        if not entries[-1].error:
            contestants[name] = run

    times = timing.race(contestants, 1, rounds)
    for entry in entries:
        entry.us = times.get(entry.name)
    return Row("rnn", NAME, {"cudnn": times["cudnn"]}, entries)
