"""Deconvolution and its gradients. Weights are [IC, OC / groups, kernel...], as in PyTorch."""

import dataclasses
from collections.abc import Sequence

from . import _structs
from ._errors import InvalidError
from ._libraries import Dims
from ._names import MATHS, Math, choice
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, Tensor, integer, integers, output, tensor, written
from ._windows import Padding, PerDim, Window, per_dim


def _regrouped(weights: Tensor, groups: object) -> Tensor:
    """The same memory as [groups, OC / groups, IC / groups, kernel...]."""
    groups = integer("groups", groups, least=1)
    (inputs, outputs, *kernel), (input_step, output_step, *steps) = weights.shape, weights.strides
    if inputs % groups:
        raise InvalidError(f"the weights' {inputs} input channels do not make {groups} groups")
    inputs //= groups
    return dataclasses.replace(
        weights,
        shape=(groups, outputs, inputs, *kernel),
        strides=(inputs * input_step, output_step, input_step, *steps),
        new_shape=weights.shape,
    )


def _window(
    image: Tensor, kernel: Dims, stride: PerDim, padding: Padding, extra: PerDim, dilation: PerDim
) -> Window:
    """The window that slides over dst, with the output's padding taken off its own."""
    window = Window.over(image, kernel, stride, padding, dilation)
    pads = zip(window.pad_after, per_dim("output_padding", extra, image, 0), strict=True)
    return window._replace(pad_after=tuple(pad - more for pad, more in pads))


@primitive
def deconvolution(
    src: Input[A],
    weights: Input[Array],
    *,
    bias: Array | None = None,
    stride: PerDim = 1,
    padding: Padding = 0,
    output_padding: PerDim = 0,
    dilation: PerDim = 1,
    groups: int = 1,
    post_ops: PostOps = (),
    math: Math = "strict",
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """A transposed convolution, with weights of [IC, OC / groups, kernel...] as in PyTorch.

    The scales and zero points of the weights broadcast to [groups, OC / groups, IC / groups, ...].
    """
    x, w = tensor("src", src), _regrouped(tensor("weights", weights, 3), groups)
    window = _window(x, w.shape[3:], stride, padding, output_padding, dilation)
    return request(
        _structs.DECONVOLUTION,
        src=x,
        weights=w,
        bias=bias,
        dst=output(out, x, (x.shape[0], groups * w.shape[1], *window.covered(x)), dtype),
        post_ops=post_ops,
        window=window._asdict(),
        math=choice("math", math, MATHS),
    )


@primitive
def deconvolution_backward_data(
    diff_dst: A,
    weights: Array,
    src_shape: Sequence[int],
    *,
    stride: PerDim = 1,
    padding: Padding = 0,
    output_padding: PerDim = 0,
    dilation: PerDim = 1,
    groups: int = 1,
    math: Math = "strict",
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of a deconvolution's src."""
    dy, w = tensor("diff_dst", diff_dst), _regrouped(tensor("weights", weights, 3), groups)
    window = _window(dy, w.shape[3:], stride, padding, output_padding, dilation)
    return request(
        _structs.DECONVOLUTION,
        returns="diff_src",
        diff_dst=dy,
        weights=w,
        diff_src=output(out, dy, integers("src_shape", src_shape, 0), dtype),
        window=window._asdict(),
        math=choice("math", math, MATHS),
    )


@primitive
def deconvolution_backward_weights(
    diff_dst: A,
    src: Array,
    weights_shape: Sequence[int],
    *,
    stride: PerDim = 1,
    padding: Padding = 0,
    output_padding: PerDim = 0,
    dilation: PerDim = 1,
    groups: int = 1,
    diff_bias: Array | None = None,
    math: Math = "strict",
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of a deconvolution's weights. It also fills `diff_bias`."""
    dy, x = tensor("diff_dst", diff_dst), tensor("src", src)
    shape = integers("weights_shape", weights_shape, 0)
    window = _window(x, shape[2:], stride, padding, output_padding, dilation)
    return request(
        _structs.DECONVOLUTION,
        returns="diff_weights",
        diff_dst=dy,
        src=x,
        diff_weights=_regrouped(output(out, x, shape, dtype), groups),
        diff_bias=written("diff_bias", diff_bias),
        window=window._asdict(),
        math=choice("math", math, MATHS),
    )
