"""Matrix multiplication, and the primitives that are made of it."""

from typing import Literal

from . import _structs
from ._names import FUNCTIONS, MATHS, Math, choice, numbered
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, Operand, broadcast, integer, output, tensor, written

Sparsity = Literal["csr_src", "coo_src", "csr_weights", "coo_weights"]


@primitive
def matmul(
    src: Input[A],
    weights: Input[Array],
    *,
    bias: Operand | None = None,
    post_ops: PostOps = (),
    math: Math = "strict",
    compute_scales: bool = False,
    rounding_seed: Array | int | None = None,
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """post_ops(src @ weights + bias), from [batch..., M, K] and [batch..., K, N].

    With `compute_scales`, the scales of a Quantised `out` are written too, as for MX formats.
    With a `rounding_seed`, the result is rounded at random.
    """
    x, w = tensor("src", src, 2), tensor("weights", weights, 2)
    shape = (*broadcast(x.shape[:-2], w.shape[:-2]), x.shape[-2], w.shape[-1])
    dst = output(out, x, shape, dtype, keeps_order=False)
    if compute_scales:
        written("out's scales", dst.scales)
    return request(
        _structs.MATMUL,
        src=x,
        weights=w,
        bias=bias,
        dst=dst,
        post_ops=post_ops,
        math=choice("math", math, MATHS),
        dst_scaling=compute_scales,
        rounding_seed=rounding_seed,
    )


@primitive
def grouped_matmul(
    src: Input[A],
    weights: Input[Array],
    ends: Array,
    *,
    bias: Array | None = None,
    post_ops: PostOps = (),
    math: Math = "strict",
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """A product for each of G groups, which stop at the int32 `ends`. src is [M, K].

    Weights of [G, K, N] group the rows, and give [M, N]; rows after the last end are not written.
    Weights of [K, N] group K, and give [G, M, N].
    """
    x, w, stops = tensor("src", src, 2), tensor("weights", weights, 2), tensor("ends", ends, 1)
    shape = (*stops.shape[: len(w.shape) == 2], x.shape[0], w.shape[-1])
    return request(
        _structs.GROUPED_MATMUL,
        src=x,
        weights=w,
        ends=stops,
        bias=bias,
        dst=output(out, x, shape, dtype, keeps_order=False),
        post_ops=post_ops,
        math=choice("math", math, MATHS),
    )


@primitive
def gated_mlp(
    src: Input[A],
    gate: Input[Array],
    up: Input[Array],
    down: Input[Array] | None = None,
    *,
    activation: Literal["swish", "gelu_erf", "gelu_tanh", "relu"] = "swish",
    post_ops: PostOps = (),
    math: Math = "strict",
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """post_ops((activation(src @ gate) * (src @ up)) @ down), or without `down` its left side."""
    x, first = tensor("src", src, 2), tensor("gate", gate, 2)
    last = None if down is None else tensor("down", down, 2)
    return request(
        _structs.GATED_MLP,
        src=x,
        gate=first,
        up=tensor("up", up),
        down=last,
        dst=output(out, x, (*x.shape[:-1], (last or first).shape[-1]), dtype, keeps_order=False),
        post_ops=post_ops,
        activation=choice("activation", activation, FUNCTIONS),
        math=choice("math", math, MATHS),
    )


@primitive
def sparse_matmul(
    src: A,
    weights: Array,
    rows: Array,
    columns: Array,
    *,
    sparsity: Sparsity,
    size: int,
    bias: Operand | None = None,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """A matmul of which one side is given as its entries, in the order of their rows.

    `rows` and `columns` are int32. `size` is the dim that they do not show: M of a sparse src, or N
    of sparse weights.
    """
    number = choice("sparsity", sparsity, numbered(Sparsity, 1))
    x, w = tensor("src", src, 1), tensor("weights", weights, 1)
    size = integer("size", size, least=0)
    shape = (size, w.shape[-1]) if sparsity.endswith("src") else (x.shape[0], size)
    return request(
        _structs.SPARSE_MATMUL,
        src=x,
        weights=w,
        rows=tensor("rows", rows),
        columns=tensor("columns", columns),
        bias=bias,
        dst=output(out, x, shape, dtype, keeps_order=False),
        post_ops=post_ops,
        sparsity=number,
    )
