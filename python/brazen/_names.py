"""The names of the library's algorithms and slots, and their numbers."""

from collections.abc import Mapping
from typing import Literal, get_args

from ._errors import InvalidError

# Each lists a C enum's members in their order.
Function = Literal[
    "relu", "elu", "tanh", "logistic", "exp", "sqrt", "clip", "clip_v2", "abs", "square", "linear",
    "log", "pow", "soft_relu", "swish", "mish", "gelu_erf", "gelu_tanh", "hardsigmoid", "hardswish",
    "round",
]  # fmt: skip
Operator = Literal[
    "add", "sub", "mul", "div", "min", "max", "ge", "gt", "le", "lt", "eq", "ne", "select"
]
Math = Literal["strict", "tf32", "f16", "bf16", "any"]


def numbered(literal: object, first: int = 0) -> dict[str, int]:
    return {name: number for number, name in enumerate(get_args(literal), first)}


FUNCTIONS, OPERATORS, MATHS = numbered(Function, 1), numbered(Operator, 64), numbered(Math)


def choice(argument: str, name: object, numbers: Mapping[str, int]) -> int:
    if not isinstance(name, str) or name not in numbers:
        raise InvalidError(f"{argument} is {name!r}; expected one of {', '.join(numbers)}")
    return numbers[name]


SCRATCH, POST_OP, POST_OP_CONDITION = 6, 7, 8
SCALES, ZERO_POINTS = 1 << 25, 1 << 26
_DIFF = 1 << 24


def indexed(slot: int, index: int) -> int:
    return slot | index << 8


# By the name of a descriptor's field.
_SLOTS = {
    "src": 1, "src1": indexed(1, 1), "weights": 2, "bias": 3, "dst": 4, "dst1": indexed(4, 1),
    "condition": 5, "mean": 9, "variance": 10, "scale": 11, "shift": 12, "workspace": 13,
    "gate": 2, "up": indexed(2, 1), "down": indexed(2, 2),
    "dropout_seed": 32, "dropout_offset": 33, "dropout_mask": 34,
    "rounding_seed": 35, "ends": 36, "rows": 37, "columns": 38,
    "query": 40, "key": 41, "value": 42, "mask": 43, "log_sum_exp": 44, "query_lengths": 45,
    "key_lengths": 46, "page_table": 47, "dropout": 48,
    "src_state": 64, "src_cell": 65, "dst_state": 66, "dst_cell": 67, "state_weights": 68,
    "state_bias": 69, "peephole": 70, "projection": 71, "attention": 72,
}  # fmt: skip


def slot_of(field: str) -> int:
    return _SLOTS[field.removeprefix("diff_")] | (_DIFF if field.startswith("diff_") else 0)
