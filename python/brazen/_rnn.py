"""Recurrent networks."""

from typing import Literal

from . import _structs
from ._names import FUNCTIONS, MATHS, Math, choice, numbered
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, output, tensor, written

Cell = Literal["vanilla", "lstm", "gru", "lbr_gru"]
Activation = Literal["tanh", "relu", "logistic"]
Direction = Literal["left_to_right", "right_to_left", "both_concat", "both_sum"]


@primitive
def rnn(
    src: Input[A],
    cell: Cell,
    weights: Input[Array],
    state_weights: Input[Array],
    *,
    bias: Array | None = None,
    state_bias: Array | None = None,
    src_state: Input[Array] | None = None,
    src_cell: Array | None = None,
    dst_state: Input[Array] | None = None,
    dst_cell: Array | None = None,
    peephole: Array | None = None,
    projection: Input[Array] | None = None,
    attention: Array | None = None,
    direction: Direction = "left_to_right",
    activation: Activation | None = None,
    alpha: float = 0,
    reset_first: bool = False,
    post_ops: PostOps = (),
    math: Math = "strict",
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """Runs [T, N, I] through weights of [layers, directions, I, gates, H], and gives [T, N, H].

    It fills `dst_state` and `dst_cell` with the last step's. docs/rnn.md gives every tensor's dims.
    """
    x, w = tensor("src", src, 3), tensor("weights", weights, 3)
    last = w if projection is None else tensor("projection", projection, 2)
    width = last.shape[-1] * (2 if direction == "both_concat" else 1)
    return request(
        _structs.RNN,
        src=x,
        weights=w,
        state_weights=tensor("state_weights", state_weights),
        dst=output(out, x, (*x.shape[:2], width), dtype),
        bias=bias,
        state_bias=state_bias,
        src_state=src_state,
        src_cell=src_cell,
        dst_state=written("dst_state", dst_state),
        dst_cell=written("dst_cell", dst_cell),
        peephole=peephole,
        projection=None if projection is None else last,
        attention=attention,
        post_ops=post_ops,
        cell=choice("cell", cell, numbered(Cell)),
        direction=choice("direction", direction, numbered(Direction)),
        activation=activation and choice("activation", activation, FUNCTIONS),
        alpha=alpha,
        reset_first=reset_first,
        math=choice("math", math, MATHS),
    )


@primitive
def rnn_backward(
    diff_dst: A,
    src: Array,
    cell: Cell,
    weights: Array,
    state_weights: Array,
    *,
    bias: Array | None = None,
    state_bias: Array | None = None,
    src_state: Array | None = None,
    src_cell: Array | None = None,
    peephole: Array | None = None,
    projection: Array | None = None,
    attention: Array | None = None,
    diff_dst_state: Array | None = None,
    diff_dst_cell: Array | None = None,
    diff_src_state: Array | None = None,
    diff_src_cell: Array | None = None,
    diff_weights: Array | None = None,
    diff_state_weights: Array | None = None,
    diff_bias: Array | None = None,
    diff_state_bias: Array | None = None,
    diff_peephole: Array | None = None,
    diff_projection: Array | None = None,
    diff_attention: Array | None = None,
    accumulate: bool = False,
    direction: Direction = "left_to_right",
    activation: Activation | None = None,
    alpha: float = 0,
    reset_first: bool = False,
    math: Math = "strict",
    dtype: object = None,
    out: A | None = None,
) -> A:
    """The gradient of src, from the forward pass's inputs, which it runs again.

    It reads `diff_dst_state` and `diff_dst_cell`, and fills the other gradients that are given.
    With `accumulate`, it adds to those of the weights and biases.
    """
    dy, x = tensor("diff_dst", diff_dst), tensor("src", src, 3)
    return request(
        _structs.RNN,
        returns="diff_src",
        diff_dst=dy,
        src=x,
        weights=tensor("weights", weights),
        state_weights=tensor("state_weights", state_weights),
        diff_src=output(out, x, dtype=dtype),
        bias=bias,
        state_bias=state_bias,
        src_state=src_state,
        src_cell=src_cell,
        peephole=peephole,
        projection=projection,
        attention=attention,
        diff_dst_state=diff_dst_state,
        diff_dst_cell=diff_dst_cell,
        diff_src_state=written("diff_src_state", diff_src_state),
        diff_src_cell=written("diff_src_cell", diff_src_cell),
        diff_weights=written("diff_weights", diff_weights),
        diff_state_weights=written("diff_state_weights", diff_state_weights),
        diff_bias=written("diff_bias", diff_bias),
        diff_state_bias=written("diff_state_bias", diff_state_bias),
        diff_peephole=written("diff_peephole", diff_peephole),
        diff_projection=written("diff_projection", diff_projection),
        diff_attention=written("diff_attention", diff_attention),
        accumulate=accumulate,
        cell=choice("cell", cell, numbered(Cell)),
        direction=choice("direction", direction, numbered(Direction)),
        activation=activation and choice("activation", activation, FUNCTIONS),
        alpha=alpha,
        reset_first=reset_first,
        math=choice("math", math, MATHS),
    )
