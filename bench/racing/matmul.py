"""Races one matmul against cuBLAS and cuBLASLt, as PyTorch calls them."""

from collections.abc import Iterable, Mapping

import torch
from torch.nn import functional

from racing import brazen, timing
from racing.report import Entry, Row
from racing.scoreboard import GROUPS, Group, Shape

_DTYPES = {"f32": torch.float32, "f16": torch.float16, "bf16": torch.bfloat16}


class _Buffers:
    def __init__(self, group: Group, shape: Shape) -> None:
        m, k, n = shape
        dtype = _DTYPES[group.dtype]
        self.sets = timing.sets_for(dtype.itemsize * (m * k + k * n + m * n))

        def rotating(rows: int, columns: int) -> list[torch.Tensor]:
            return [
                torch.randn(rows, columns, dtype=dtype, device="cuda") for _ in range(self.sets)
            ]

        self.src, self.dst = rotating(m, k), rotating(m, n)
        self.weights = [weights.div_(k**0.5) for weights in rotating(n, k)]
        self.bias = torch.randn(n, dtype=dtype, device="cuda")
        self.residual = rotating(m, n) if group.epilogue == "residual" else []


def _peers(group: Group, data: _Buffers) -> dict[str, timing.Contestant]:
    """The first computes exactly the problem; the others may cut corners."""
    a, w, bias = data.src, data.weights, data.bias
    if group.epilogue == "gelu":
        return {"cublas+gelu": lambda i: functional.gelu(functional.linear(a[i], w[i], bias))}
    if group.epilogue == "residual":
        return {
            "cublas+add": lambda i: functional.linear(a[i], w[i], bias).add_(data.residual[i]),
            # In place and without the bias; beta < 1 keeps the values finite.
            "cublas_beta": lambda i: data.residual[i].addmm_(a[i], w[i].t(), beta=0.5),
        }
    peers: dict[str, timing.Contestant] = {
        "cublas": lambda i: torch.mm(a[i], w[i].t(), out=data.dst[i])
    }
    n = w[0].shape[0]
    if n % 8:
        # torch.compile's way, but with the weights padded beforehand. dst's rows stay padded.
        padded = [functional.pad(weights, (0, 0, 0, -n % 8)) for weights in w]
        peers["padded_cublas"] = lambda i: a[i] @ padded[i].t()
    return peers


def _asides(group: Group, data: _Buffers) -> dict[str, timing.Contestant]:
    """Peers that compute another function, and so get a ratio of their own."""
    if group.epilogue != "gelu":
        return {}
    return {
        "cublaslt_tanh": lambda i: torch._addmm_activation(
            data.bias, data.src[i], data.weights[i].t(), use_gelu=True
        )
    }


def _bind(
    primitive: brazen.Matmul, group: Group, data: _Buffers, scratch: torch.Tensor
) -> timing.Contestant:
    runs = []
    for i in range(data.sets):
        tensors = {brazen.SRC: data.src[i], brazen.WEIGHTS: data.weights[i]}
        tensors[brazen.DST] = data.dst[i]
        if primitive.scratch_bytes:
            tensors[brazen.SCRATCH] = scratch
        if group.epilogue:
            tensors[brazen.BIAS] = data.bias
        if data.residual:
            tensors[brazen.post_op_slot(0)] = data.residual[i]
        runs.append(primitive.bind({slot: t.data_ptr() for slot, t in tensors.items()}))
    return lambda i: runs[i]()


def _mismatch(got: torch.Tensor, want: torch.Tensor, tolerance: float) -> str | None:
    wrong = ~((got.float() - want).abs_() <= tolerance * (1 + want.abs()))  # NaN is wrong
    count = int(wrong.sum())
    if not count:
        return None
    row, column = divmod(int(wrong.view(torch.uint8).argmax()), want.shape[1])
    return (
        f"{count} of {want.numel()} values differ from the peer's; [{row}, {column}] is "
        f"{float(got[row, column]):g}, not {float(want[row, column]):g}"
    )


def start(devices: Iterable[brazen.Device]) -> None:
    """Puts Brazen and the peers in one stream, which can be captured."""
    stream = torch.cuda.Stream()
    torch.cuda.set_stream(stream)
    torch.manual_seed(0)
    for device in devices:
        device.use_stream(stream.cuda_stream)


def race(
    group_name: str,
    shape: Shape,
    primitives: Mapping[str, brazen.Matmul | brazen.BrazenError],
    rounds: int,
) -> Row:
    """Times the peers, and those of `primitives` that agree with the first peer."""
    group = GROUPS[group_name]
    torch.backends.cuda.matmul.allow_tf32 = group.math == "tf32"
    data = _Buffers(group, shape)
    peers, asides = _peers(group, data), _asides(group, data)
    want = torch.as_tensor(next(iter(peers.values()))(0)).to(torch.float32, copy=True)
    needs = [p.scratch_bytes for p in primitives.values() if isinstance(p, brazen.Matmul)]
    scratch = torch.empty(max(needs, default=0), dtype=torch.uint8, device="cuda")

    entries, ours = [], {}
    for name, primitive in primitives.items():
        if isinstance(primitive, brazen.BrazenError):
            entries.append(Entry(name, error=str(primitive)))
            continue
        run = _bind(primitive, group, data, scratch)
        data.dst[0].fill_(float("nan"))
        run(0)
        error = _mismatch(data.dst[0], want, group.tolerance)
        entries.append(Entry(name, primitive.impl, error=error))
        if not error:
            ours[name] = run

    times = timing.race(peers | asides | ours, data.sets, rounds)
    for entry in entries:
        entry.us = times.get(entry.name)
    return Row(
        group_name,
        str(shape),
        {name: times[name] for name in peers},
        entries,
        {name: times[name] for name in asides},
    )
