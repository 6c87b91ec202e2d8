"""The problems that Brazen's speed is judged on."""

import ctypes as ct
from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

from racing import brazen


class Shape(NamedTuple):
    m: int
    k: int
    n: int

    def __str__(self) -> str:
        return f"{self.m}x{self.k}:{self.k}x{self.n}"


@dataclass(frozen=True)
class Group:
    """Matmuls with weights stored N x K. Any epilogue starts with a bias."""

    shapes: Sequence[Shape]
    dtype: str = "bf16"
    math: str = "strict"
    epilogue: str | None = None
    # Against the peer, relative to 1 + |value|. Results have a variance near 1, and the peer
    # rounds between its passes.
    tolerance: float = 2**-5


_FUSED = (
    Shape(4096, 4096, 4096),
    Shape(4096, 4096, 14336),
    Shape(12288, 1024, 4096),
    Shape(12288, 4096, 1024),
    Shape(4096, 768, 3072),
    Shape(512, 4096, 4096),
    Shape(1024, 1024, 1024),
)
_PLAIN_ONLY = (
    Shape(8192, 8192, 8192),
    Shape(16, 4096, 14336),
    Shape(1, 4096, 14336),
    Shape(4096, 768, 50257),
)

GROUPS = {
    "plain": Group(_FUSED + _PLAIN_ONLY),
    "gelu": Group(_FUSED, epilogue="gelu"),
    "residual": Group(_FUSED, epilogue="residual"),
    "tf32": Group(_FUSED[:1], dtype="f32", math="tf32", tolerance=2**-7),
    "f32": Group(_FUSED[:1], dtype="f32", tolerance=2**-13),
}


def select(group: Group, rows: Sequence[int | Shape] | None) -> list[Shape]:
    """`rows` holds shapes, and positions in the group's own list; those past its end are passed."""
    if rows is None:
        return list(group.shapes)
    return [
        row if isinstance(row, Shape) else group.shapes[row]
        for row in rows
        if isinstance(row, Shape) or row < len(group.shapes)
    ]


def create(device: brazen.Device, group: Group, shape: Shape) -> brazen.Matmul:
    m, k, n = shape
    tensors = {
        brazen.SRC: brazen.matrix(group.dtype, m, k),
        brazen.WEIGHTS: brazen.matrix(group.dtype, k, n, transposed=True),
        brazen.DST: brazen.matrix(group.dtype, m, n),
    }
    post_ops = []
    if group.epilogue:
        tensors[brazen.BIAS] = brazen.matrix(group.dtype, 1, n)
    if group.epilogue == "gelu":
        post_ops.append(brazen.PostOp(brazen.GELU_ERF))
    if group.epilogue == "residual":
        post_ops.append(brazen.PostOp(brazen.ADD, operand=ct.pointer(tensors[brazen.DST])))
    return brazen.Matmul(device, tensors, post_ops, group.math)
