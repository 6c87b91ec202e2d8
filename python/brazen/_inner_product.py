"""The fully connected layer, and its gradients."""

from . import _structs
from ._names import MATHS, Math, choice
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, output, tensor, written


@primitive
def inner_product(
    src: Input[A],
    weights: Input[Array],
    *,
    bias: Array | None = None,
    post_ops: PostOps = (),
    math: Math = "strict",
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """A fully connected layer, from [N, IC, spatial...] and [OC, IC, spatial...] to [N, OC]."""
    x, w = tensor("src", src, 2), tensor("weights", weights, 2)
    return request(
        _structs.INNER_PRODUCT,
        src=x,
        weights=w,
        bias=bias,
        dst=output(out, x, (x.shape[0], w.shape[0]), dtype, keeps_order=False),
        post_ops=post_ops,
        math=choice("math", math, MATHS),
    )


@primitive
def inner_product_backward_data(
    diff_dst: A,
    weights: Array,
    *,
    math: Math = "strict",
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of an inner product's src."""
    dy, w = tensor("diff_dst", diff_dst, 2), tensor("weights", weights, 2)
    return request(
        _structs.INNER_PRODUCT,
        returns="diff_src",
        diff_dst=dy,
        weights=w,
        diff_src=output(out, dy, (dy.shape[0], *w.shape[1:]), dtype, keeps_order=False),
        math=choice("math", math, MATHS),
    )


@primitive
def inner_product_backward_weights(
    diff_dst: A,
    src: Array,
    *,
    diff_bias: Array | None = None,
    math: Math = "strict",
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of an inner product's weights. It also fills `diff_bias`."""
    dy, x = tensor("diff_dst", diff_dst, 2), tensor("src", src, 2)
    return request(
        _structs.INNER_PRODUCT,
        returns="diff_weights",
        diff_dst=dy,
        src=x,
        diff_weights=output(out, x, (dy.shape[1], *x.shape[1:]), dtype, keeps_order=False),
        diff_bias=written("diff_bias", diff_bias),
        math=choice("math", math, MATHS),
    )
