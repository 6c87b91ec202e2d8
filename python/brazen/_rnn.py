"""Recurrent networks."""

from typing import Literal

from . import _structs
from ._names import FUNCTIONS, MATHS, Math, choice, numbered
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, output, tensor, written

Cell = Literal["vanilla", "lstm", "gru", "lbr_gru"]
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
    activation: Literal["tanh", "relu", "logistic"] | None = None,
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
