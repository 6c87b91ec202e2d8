"""Primitives that work element by element."""

from collections.abc import Sequence

from . import _structs
from ._errors import InvalidError
from ._names import FUNCTIONS, OPERATORS, Function, Operator, choice
from ._plans import primitive
from ._post_ops import PostOps, parameters
from ._requests import request
from ._tensors import A, Array, Input, Operand, Tensor, axis_of, broadcast, operand, output, tensor


@primitive
def eltwise(
    src: Input[A],
    algorithm: Function,
    alpha: float | None = None,
    beta: float | None = None,
    *,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """post_ops(algorithm(src)). alpha and beta are those of the post-op of the same name."""
    x = tensor("src", src)
    return request(
        _structs.ELTWISE,
        src=x,
        dst=output(out, x, dtype=dtype),
        post_ops=post_ops,
        algorithm=choice("algorithm", algorithm, FUNCTIONS),
        **parameters(algorithm, (alpha, beta)),
    )


@primitive
def eltwise_backward(
    diff_dst: A,
    src: Array,
    algorithm: Function,
    alpha: float | None = None,
    beta: float | None = None,
    *,
    dtype: object = None,
    out: A | None = None,
) -> A:
    """diff_dst times the function's derivative at src."""
    dy, x = tensor("diff_dst", diff_dst), tensor("src", src)
    return request(
        _structs.ELTWISE,
        returns="diff_src",
        diff_dst=dy,
        src=x,
        diff_src=output(out, x, dtype=dtype),
        algorithm=choice("algorithm", algorithm, FUNCTIONS),
        **parameters(algorithm, (alpha, beta)),
    )


@primitive
def binary(
    src: Input[A],
    algorithm: Operator,
    src1: Operand,
    *,
    condition: Array | None = None,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """post_ops(src algorithm src1), broadcast. "select" gives src where `condition`, else src1."""
    x = tensor("src", src)
    y = operand("src1", src1, x.number_type)
    chooser = None if condition is None else tensor("condition", condition)
    shape = broadcast(x.shape, y.shape, chooser.shape if chooser else ())
    return request(
        _structs.BINARY,
        src=x,
        src1=y,
        condition=chooser,
        dst=output(out, x, shape, dtype),
        post_ops=post_ops,
        algorithm=choice("algorithm", algorithm, OPERATORS),
    )


@primitive
def reorder(
    src: Input[A], *, post_ops: PostOps = (), dtype: object = None, out: Input[A] | None = None
) -> A:
    """post_ops(src) in the type and layout of `out`, or else in a new row-major array."""
    x = tensor("src", src)
    dst = output(out, x, dtype=dtype, keeps_order=False, keeps_any_type=True)
    return request(_structs.REORDER, src=x, dst=dst, post_ops=post_ops)


def _inputs(srcs: object) -> list[Tensor]:
    if not isinstance(srcs, tuple) or type(srcs) is not tuple or not srcs:
        raise TypeError("srcs must be a list of one or more arrays")
    return [tensor(f"srcs[{i}]", src) for i, src in enumerate(srcs)]


@primitive
def weighted_sum(
    srcs: Sequence[Input[A]],
    factors: Sequence[float] | None = None,
    *,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """The sum primitive: post_ops(the sum of factors[i] * srcs[i]), added in order."""
    inputs = _inputs(srcs)
    if factors is not None and (not isinstance(factors, tuple) or len(factors) != len(inputs)):
        raise InvalidError(f"factors must be a list of {len(inputs)} numbers, one for each input")
    return request(
        _structs.SUM,
        srcs=inputs,
        src_count=len(inputs),
        factors=factors,
        dst=output(out, inputs[0], dtype=dtype),
        post_ops=post_ops,
    )


@primitive
def concat(
    srcs: Sequence[Input[A]],
    axis: int = 0,
    *,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """The inputs, one after another along `axis`. The first gives the result's type."""
    inputs = _inputs(srcs)
    axis, shape = axis_of(inputs[0], axis), list(inputs[0].shape)
    shape[axis] = sum(each.shape[axis] for each in inputs if len(each.shape) > axis)
    return request(
        _structs.CONCAT,
        srcs=inputs,
        src_count=len(inputs),
        axis=axis,
        dst=output(out, inputs[0], tuple(shape), dtype, keeps_any_type=True),
        post_ops=post_ops,
    )


@primitive
def shuffle(
    src: A,
    group_size: int,
    axis: int = 1,
    *,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """Cuts an axis into groups of `group_size`, and interleaves them."""
    x = tensor("src", src)
    return request(
        _structs.SHUFFLE,
        src=x,
        dst=output(out, x, dtype=dtype, keeps_any_type=True),
        post_ops=post_ops,
        group_size=group_size,
        axis=axis,
    )
