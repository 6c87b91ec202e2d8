"""Batch and group normalisation, of [N, C, spatial...]. Their statistics are float32."""

from . import _structs
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, integer, output, tensor, written


@primitive
def batch_norm(
    src: A,
    scale: Array | None = None,
    shift: Array | None = None,
    *,
    epsilon: float = 1e-5,
    mean: Array | None = None,
    variance: Array | None = None,
    given_statistics: bool = False,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """Normalises each channel. Unless they are given, it fills `mean` and `variance`, of [C]."""
    x = tensor("src", src)
    return request(
        _structs.BATCH_NORM,
        src=x,
        scale=scale,
        shift=shift,
        dst=output(out, x, dtype=dtype),
        mean=mean if given_statistics else written("mean", mean),
        variance=variance if given_statistics else written("variance", variance),
        post_ops=post_ops,
        epsilon=epsilon,
        given_statistics=given_statistics,
    )


@primitive
def batch_norm_backward(
    diff_dst: A,
    src: Array,
    mean: Array,
    variance: Array,
    scale: Array | None = None,
    *,
    epsilon: float = 1e-5,
    given_statistics: bool = False,
    diff_scale: Array | None = None,
    diff_shift: Array | None = None,
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of src. It also fills `diff_scale` and `diff_shift`."""
    dy, x = tensor("diff_dst", diff_dst), tensor("src", src)
    return request(
        _structs.BATCH_NORM,
        returns="diff_src",
        diff_dst=dy,
        src=x,
        mean=mean,
        variance=variance,
        scale=scale,
        diff_src=output(out, x, dtype=dtype),
        diff_scale=written("diff_scale", diff_scale),
        diff_shift=written("diff_shift", diff_shift),
        epsilon=epsilon,
        given_statistics=given_statistics,
    )


@primitive
def group_norm(
    src: A,
    groups: int,
    scale: Array | None = None,
    shift: Array | None = None,
    *,
    epsilon: float = 1e-5,
    mean: Array | None = None,
    variance: Array | None = None,
    given_statistics: bool = False,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """As batch_norm, but for each sample and group of channels: its statistics are [N, groups]."""
    x = tensor("src", src)
    return request(
        _structs.GROUP_NORM,
        src=x,
        scale=scale,
        shift=shift,
        dst=output(out, x, dtype=dtype),
        mean=mean if given_statistics else written("mean", mean),
        variance=variance if given_statistics else written("variance", variance),
        post_ops=post_ops,
        epsilon=epsilon,
        groups=integer("groups", groups, least=1),
        given_statistics=given_statistics,
    )


@primitive
def group_norm_backward(
    diff_dst: A,
    src: Array,
    groups: int,
    mean: Array,
    variance: Array,
    scale: Array | None = None,
    *,
    epsilon: float = 1e-5,
    given_statistics: bool = False,
    diff_scale: Array | None = None,
    diff_shift: Array | None = None,
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of src. It also fills `diff_scale` and `diff_shift`."""
    dy, x = tensor("diff_dst", diff_dst), tensor("src", src)
    return request(
        _structs.GROUP_NORM,
        returns="diff_src",
        diff_dst=dy,
        src=x,
        mean=mean,
        variance=variance,
        scale=scale,
        diff_src=output(out, x, dtype=dtype),
        diff_scale=written("diff_scale", diff_scale),
        diff_shift=written("diff_shift", diff_shift),
        epsilon=epsilon,
        groups=integer("groups", groups, least=1),
        given_statistics=given_statistics,
    )
