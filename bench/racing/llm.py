"""Quantised, gated and grouped products: each one's text form, its data, and PyTorch's way."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cache
from itertools import accumulate

import torch
from torch.nn import functional

from racing import brazen
from racing.memory_rows import Peer, Problem, Tensors

SLOTS = {
    "up": brazen.WEIGHTS | 1 << 8,
    "ends": 36,
    "src_scales": brazen.SRC | 1 << 25,
    "weights_scales": brazen.WEIGHTS | 1 << 25,
    "weights_zero_points": brazen.WEIGHTS | 1 << 26,
}
_GROUP = 128


def _random(*dims: int, deviation: float = 1) -> torch.Tensor:
    return torch.randn(*dims, dtype=torch.bfloat16).mul_(deviation)


def _scales(*dims: int) -> torch.Tensor:
    return torch.rand(*dims).add_(0.5).div_(8)


def s8(m: int, k: int, n: int) -> Problem:
    def integers(rows: int) -> torch.Tensor:
        return torch.randint(-128, 128, (rows, k), dtype=torch.int8)

    return Problem(
        f"{m}x{k}:{k}x{n}",
        f"--matmul --dt=s8:s8:s32 --wtag=ba {m}x{k}:{k}x{n}",
        lambda: {"src": integers(m), "weights": integers(n)},
        lambda t: {"dst": torch._int_mm(t["src"], t["weights"].t())},
        "s8",
    )


def fp8(m: int, k: int, n: int, scaling: str) -> Problem:
    """Against cuBLASLt without fast accumulation, with the scales laid out as it needs them."""
    ways: dict[str, tuple[str, Callable[[], tuple[torch.Tensor, torch.Tensor]]]] = {
        "tensor": ("src:0:f32+wei:0:f32", lambda: (_scales(1, 1), _scales(1, 1))),
        "row": ("src:1:f32+wei:2:f32", lambda: (_scales(m, 1), _scales(1, n))),
        "block": (
            f"src:3:f32:1x{_GROUP}:ba+wei:3:f32:{_GROUP}x{_GROUP}:ba",
            lambda: (_scales(k // _GROUP, m).t(), _scales(n // _GROUP, k // _GROUP).t()),
        ),
    }
    text, scales = ways[scaling]

    def inputs() -> Tensors:
        src, weights = (_random(rows, k).to(torch.float8_e4m3fn) for rows in (m, n))
        names = ("src", "weights", "src_scales", "weights_scales")
        return dict(zip(names, (src, weights, *scales()), strict=True))

    def peer(t: Tensors) -> Tensors:
        factors = t["src_scales"], t["weights_scales"]
        return {
            "dst": torch._scaled_mm(t["src"], t["weights"].t(), *factors, out_dtype=torch.bfloat16)
        }

    return Problem(
        f"{m}x{k}:{k}x{n}, {scaling} scales",
        f"--matmul --dt=f8_e4m3:f8_e4m3:bf16 --wtag=ba --attr-scales={text} {m}x{k}:{k}x{n}",
        inputs,
        peer,
        "fp8",
    )


def _nibbles(codes: torch.Tensor) -> torch.Tensor:
    return (codes[:, ::2] | codes[:, 1::2] << 4).contiguous()


def u4(m: int, k: int, n: int) -> Problem:
    """Against cuBLAS on the same weights in bf16."""

    def inputs() -> Tensors:
        codes = torch.randint(16, (n, k), dtype=torch.uint8)
        zero_points = torch.randint(16, (k // _GROUP, n), dtype=torch.uint8)
        scales = _scales(k // _GROUP, n).div_(k**0.5).half()
        grouped = codes.view(n, -1, _GROUP).float() - zero_points.t()[..., None]
        return {
            "src": _random(m, k),
            "weights": _nibbles(codes),
            "weights_scales": scales,
            "weights_zero_points": _nibbles(zero_points),
            "widened": grouped.mul_(scales.t()[..., None]).view(n, k).bfloat16(),
        }

    return Problem(
        f"{m}x{k}:{k}x{n}",
        f"--matmul --dt=bf16:u4:bf16 --wtag=ba --attr-scales=wei:3:f16:{_GROUP}x1 "
        f"--attr-zero-points=wei:3:u4:{_GROUP}x1 {m}x{k}:{k}x{n}",
        inputs,
        lambda t: {"dst": t["src"] @ t["widened"].t()},
        "u4",
    )


def gated_product(t: Tensors) -> Tensors:
    return {"dst": functional.silu(t["src"] @ t["weights"].t()) * (t["src"] @ t["up"].t())}


@cache
def _autotuned() -> Peer:
    peer: Peer = torch.compile(gated_product, dynamic=False, mode="max-autotune-no-cudagraphs")
    return peer


def gated(m: int, k: int, n: int) -> Problem:
    return Problem(
        f"{m}x{k}:{k}x{n}",
        f"--gated_mlp --dt=bf16 --wtag=ba {m}x{k}:{k}x{n}",
        lambda: {
            "src": _random(m, k),
            "weights": _random(n, k, deviation=k**-0.5),
            "up": _random(n, k, deviation=k**-0.5),
        },
        gated_product,
        "gated",
    )


def experts(sizes: Sequence[int], k: int, n: int) -> Problem:
    """Against one dense matmul of all the rows, which has the same work and another result."""
    m, ends = sum(sizes), list(accumulate(sizes))

    def each(t: Tensors) -> Tensors:
        parts = zip(t["src"].split(list(sizes)), t["weights"], strict=True)
        return {"dst": torch.cat([rows @ weights.t() for rows, weights in parts])}

    return Problem(
        f"{len(sizes)} of {m}x{k}:{k}x{n}",
        f"--matmul --dt=bf16 --wtag=acb --grouped=0:{len(sizes)} {m}x{k}:{len(sizes)}x{k}x{n}",
        lambda: {
            "src": _random(m, k),
            "weights": _random(len(sizes), n, k, deviation=k**-0.5),
            "ends": torch.tensor(ends, dtype=torch.int32),
        },
        each,
        "experts",
        {"dense": lambda t: {"dst": t["src"] @ t["weights"][0].t()}},
    )


def rows(*, compiles: bool) -> list[Problem]:
    tuned: dict[str, Peer] = {"autotuned": lambda t: _autotuned()(t)} if compiles else {}
    return [
        s8(8192, 8192, 8192),
        *(fp8(8192, 8192, 8192, scaling) for scaling in ("tensor", "row", "block")),
        *(u4(m, 4096, 14336) for m in (1, 16, 64, 4096)),
        u4(1, 14336, 4096),
        replace(gated(12288, 1024, 4096), rivals=tuned),
        experts((4731, 312, 2950, 1207, 3514, 96, 2075, 1499), 4096, 4096),
        experts((1210, 75, 733, 301, 880, 24, 519, 354), 4096, 14336),
    ]
