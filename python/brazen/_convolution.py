"""Convolution and its gradients. Images are [N, C, spatial...] in any layout."""

from collections.abc import Sequence

from . import _structs
from ._names import MATHS, Math, choice
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, integer, integers, output, tensor, written
from ._windows import Padding, PerDim, Window


@primitive
def convolution(
    src: Input[A],
    weights: Input[Array],
    *,
    bias: Array | None = None,
    stride: PerDim = 1,
    padding: Padding = 0,
    dilation: PerDim = 1,
    groups: int = 1,
    post_ops: PostOps = (),
    math: Math = "strict",
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """post_ops(src * weights + bias), with weights of [OC, IC / groups, kernel...].

    A dim's padding may be a pair, for before and after.
    """
    x, w = tensor("src", src), tensor("weights", weights, 3)
    window = Window.over(x, w.shape[2:], stride, padding, dilation)
    return request(
        _structs.CONVOLUTION,
        src=x,
        weights=w,
        bias=bias,
        dst=output(out, x, (x.shape[0], w.shape[0], *window.positions(x)), dtype),
        post_ops=post_ops,
        window=window._asdict(),
        groups=integer("groups", groups, least=1),
        math=choice("math", math, MATHS),
    )


@primitive
def convolution_backward_data(
    diff_dst: A,
    weights: Array,
    src_shape: Sequence[int],
    *,
    stride: PerDim = 1,
    padding: Padding = 0,
    dilation: PerDim = 1,
    groups: int = 1,
    math: Math = "strict",
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of a convolution's src."""
    dy, w = tensor("diff_dst", diff_dst), tensor("weights", weights, 3)
    return request(
        _structs.CONVOLUTION,
        returns="diff_src",
        diff_dst=dy,
        weights=w,
        diff_src=output(out, dy, integers("src_shape", src_shape, 0), dtype),
        window=Window.over(dy, w.shape[2:], stride, padding, dilation)._asdict(),
        groups=integer("groups", groups, least=1),
        math=choice("math", math, MATHS),
    )


@primitive
def convolution_backward_weights(
    diff_dst: A,
    src: Array,
    weights_shape: Sequence[int],
    *,
    stride: PerDim = 1,
    padding: Padding = 0,
    dilation: PerDim = 1,
    groups: int = 1,
    diff_bias: Array | None = None,
    math: Math = "strict",
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of a convolution's weights. It also fills `diff_bias`."""
    dy, x = tensor("diff_dst", diff_dst), tensor("src", src)
    shape = integers("weights_shape", weights_shape, 0)
    return request(
        _structs.CONVOLUTION,
        returns="diff_weights",
        diff_dst=dy,
        src=x,
        diff_weights=output(out, x, shape, dtype),
        diff_bias=written("diff_bias", diff_bias),
        window=Window.over(x, shape[2:], stride, padding, dilation)._asdict(),
        groups=integer("groups", groups, least=1),
        math=choice("math", math, MATHS),
    )
