"""Pooling, resampling and local response normalisation, on images of [N, C, spatial...]."""

from collections.abc import Sequence
from typing import Literal

from . import _structs
from ._names import choice, numbered
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, integers, output, tensor, written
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
def pooling_backward(
    diff_dst: A,
    src_shape: Sequence[int],
    algorithm: Pooling,
    kernel: PerDim,
    *,
    stride: PerDim | None = None,
    padding: Padding = 0,
    dilation: PerDim = 1,
    workspace: Array | None = None,
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of src. "max" needs the `workspace` that the forward pass filled."""
    dy = tensor("diff_dst", diff_dst)
    window = Window.over(dy, kernel, kernel if stride is None else stride, padding, dilation)
    return request(
        _structs.POOLING,
        returns="diff_src",
        diff_dst=dy,
        diff_src=output(out, dy, integers("src_shape", src_shape, 0), dtype),
        workspace=workspace,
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
def resampling_backward(
    diff_dst: A,
    src_shape: Sequence[int],
    algorithm: Resampling,
    *,
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of src."""
    dy = tensor("diff_dst", diff_dst)
    return request(
        _structs.RESAMPLING,
        returns="diff_src",
        diff_dst=dy,
        diff_src=output(out, dy, integers("src_shape", src_shape, 0), dtype),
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


@primitive
def lrn_backward(
    diff_dst: A,
    src: Array,
    local_size: int,
    *,
    algorithm: Lrn = "across_channels",
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1,
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of src."""
    dy, x = tensor("diff_dst", diff_dst), tensor("src", src)
    return request(
        _structs.LRN,
        returns="diff_src",
        diff_dst=dy,
        src=x,
        diff_src=output(out, x, dtype=dtype),
        algorithm=choice("algorithm", algorithm, numbered(Lrn)),
        local_size=local_size,
        alpha=alpha,
        beta=beta,
        k=k,
    )
