"""Pooling, resampling and local response normalisation, on images of [N, C, spatial...]."""

from typing import Literal

from . import _structs
from ._names import choice, numbered
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, output, tensor, written
from ._windows import Padding, PerDim, Window, per_dim

Pooling = Literal["max", "average", "average_padded"]
Resampling = Literal["nearest", "linear"]
Lrn = Literal["across_channels", "within_channel"]


@primitive
def pooling(
    src: A,
    algorithm: Pooling,
    kernel: PerDim,
    *,
    stride: PerDim | None = None,
    padding: Padding = 0,
    dilation: PerDim = 1,
    workspace: Array | None = None,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """Folds each window; only "average_padded" counts the padding. The stride defaults to `kernel`.

    "max" fills an int32 or uint8 `workspace` with the tap that won each window.
    """
    x = tensor("src", src)
    window = Window.over(x, kernel, kernel if stride is None else stride, padding, dilation)
    shape = (*x.shape[:2], *window.positions(x))
    return request(
        _structs.POOLING,
        src=x,
        dst=output(out, x, shape, dtype, keeps_any_type=algorithm == "max"),
        workspace=written("workspace", workspace),
        post_ops=post_ops,
        window=window._asdict(),
        algorithm=choice("algorithm", algorithm, numbered(Pooling)),
    )


@primitive
def resampling(
    src: A,
    algorithm: Resampling,
    size: PerDim,
    *,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """The image at another size. Output o of O samples I inputs at (o + 1/2) I / O - 1/2."""
    x = tensor("src", src)
    shape = (*x.shape[:2], *per_dim("size", size, x, 0))
    return request(
        _structs.RESAMPLING,
        src=x,
        dst=output(out, x, shape, dtype, keeps_any_type=algorithm == "nearest"),
        post_ops=post_ops,
        algorithm=choice("algorithm", algorithm, numbered(Resampling)),
    )


@primitive
def lrn(
    src: A,
    local_size: int,
    *,
    algorithm: Lrn = "across_channels",
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """src (k + alpha mean(src^2))^-beta, with the mean over a neighbourhood of `local_size`."""
    x = tensor("src", src)
    return request(
        _structs.LRN,
        src=x,
        dst=output(out, x, dtype=dtype),
        post_ops=post_ops,
        algorithm=choice("algorithm", algorithm, numbered(Lrn)),
        local_size=local_size,
        alpha=alpha,
        beta=beta,
        k=k,
    )
