"""PReLU and its gradients."""

from . import _structs
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, output, tensor, written


@primitive
def prelu(
    src: A,
    weights: Array,
    *,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """src where it is positive, and else src times the weights, which broadcast as in NumPy."""
    x = tensor("src", src)
    return request(
        _structs.PRELU,
        src=x,
        weights=tensor("weights", weights),
        dst=output(out, x, dtype=dtype),
        post_ops=post_ops,
    )


@primitive
def prelu_backward(
    diff_dst: A,
    src: Array,
    weights: Array,
    *,
    diff_weights: Array | None = None,
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of src. It also fills `diff_weights`."""
    dy, x = tensor("diff_dst", diff_dst), tensor("src", src)
    return request(
        _structs.PRELU,
        returns="diff_src",
        diff_dst=dy,
        src=x,
        weights=tensor("weights", weights),
        diff_src=output(out, x, dtype=dtype),
        diff_weights=written("diff_weights", diff_weights),
    )
