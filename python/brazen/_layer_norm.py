"""Layer and RMS normalisation, over the last dim."""

from . import _structs
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, output, tensor, written


@primitive
def layer_norm(
    src: A,
    scale: Array | None = None,
    shift: Array | None = None,
    *,
    epsilon: float = 1e-5,
    rms: bool = False,
    src1: Array | None = None,
    dst1: Array | None = None,
    mean: Array | None = None,
    variance: Array | None = None,
    given_statistics: bool = False,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """post_ops(scale (x - mean) / sqrt(variance + epsilon) + shift), where x is src + src1.

    With `rms` there is no mean. It fills `dst1` with x, and unless they are given, the float32
    `mean` and `variance` of each row.
    """
    x = tensor("src", src)
    return request(
        _structs.LAYER_NORM,
        src=x,
        scale=scale,
        shift=shift,
        src1=src1,
        dst=output(out, x, dtype=dtype),
        dst1=written("dst1", dst1),
        mean=mean if given_statistics else written("mean", mean),
        variance=variance if given_statistics else written("variance", variance),
        post_ops=post_ops,
        epsilon=epsilon,
        rms=rms,
        given_statistics=given_statistics,
    )


@primitive
def layer_norm_backward(
    diff_dst: A,
    src: Array,
    mean: Array | None,
    variance: Array,
    scale: Array | None = None,
    *,
    epsilon: float = 1e-5,
    rms: bool = False,
    given_statistics: bool = False,
    diff_dst1: Array | None = None,
    diff_scale: Array | None = None,
    diff_shift: Array | None = None,
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of x, plus `diff_dst1`. It also fills `diff_scale` and `diff_shift`."""
    dy, x = tensor("diff_dst", diff_dst), tensor("src", src)
    return request(
        _structs.LAYER_NORM,
        returns="diff_src",
        diff_dst=dy,
        src=x,
        mean=mean,
        variance=variance,
        scale=scale,
        diff_dst1=diff_dst1,
        diff_src=output(out, x, dtype=dtype),
        diff_scale=written("diff_scale", diff_scale),
        diff_shift=written("diff_shift", diff_shift),
        epsilon=epsilon,
        rms=rms,
        given_statistics=given_statistics,
    )
