"""Reductions and softmax."""

from collections.abc import Sequence
from typing import Literal

from . import _structs
from ._names import choice, numbered
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, axis_of, output, tensor

Reduction = Literal[
    "sum", "mean", "mul", "min", "max",
    "norm_lp_max", "norm_lp_sum", "norm_lp_power_p_max", "norm_lp_power_p_sum",
]  # fmt: skip
Softmax = Literal["plain", "log", "inf_as_zero"]


@primitive
def reduction(
    src: A,
    algorithm: Reduction,
    axis: int | Sequence[int] | None = None,
    *,
    p: float = 2,
    epsilon: float = 0,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """Folds the given axes, or all. They stay in the result, with a size of 1."""
    x = tensor("src", src)
    axes = range(len(x.shape)) if axis is None else axis if isinstance(axis, tuple) else [axis]
    folded = {axis_of(x, each) for each in axes}
    shape = tuple(1 if dim in folded else size for dim, size in enumerate(x.shape))
    return request(
        _structs.REDUCTION,
        src=x,
        dst=output(out, x, shape, dtype, keeps_any_type=algorithm in ("min", "max")),
        post_ops=post_ops,
        algorithm=choice("algorithm", algorithm, numbered(Reduction)),
        p=p,
        epsilon=epsilon,
    )


@primitive
def softmax(
    src: A,
    axis: int = -1,
    *,
    algorithm: Softmax = "plain",
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """A row that is all -infinity gives NaN, or zeros with "inf_as_zero"."""
    x = tensor("src", src)
    return request(
        _structs.SOFTMAX,
        src=x,
        dst=output(out, x, dtype=dtype),
        post_ops=post_ops,
        algorithm=choice("algorithm", algorithm, numbered(Softmax)),
        axis=axis,
    )


@primitive
def softmax_backward(
    diff_dst: A,
    dst: Array,
    axis: int = -1,
    *,
    algorithm: Softmax = "plain",
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of softmax's src, from its result."""
    dy, y = tensor("diff_dst", diff_dst), tensor("dst", dst)
    return request(
        _structs.SOFTMAX,
        returns="diff_src",
        diff_dst=dy,
        dst=y,
        diff_src=output(out, y, dtype=dtype),
        algorithm=choice("algorithm", algorithm, numbered(Softmax)),
        axis=axis,
    )
