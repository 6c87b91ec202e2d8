"""The notation for post-ops: a name, or a tuple of a name and its arguments."""

from collections.abc import Sequence
from typing import NamedTuple

from . import _dtypes, _names
from ._errors import InvalidError
from ._tensors import Operand, Tensor, kind_of, operand, tensor, written

PostOps = Sequence[str | tuple[str, *tuple[Operand | None, ...]]]

_OTHERS = {"prelu": 128, "sum": 129, "store": 130, "dropout": 131}

# The alpha and beta of those functions that have any. None has no default.
_PARAMETERS: dict[str, tuple[float | None, ...]] = {
    "relu": (0,),
    "elu": (1,),
    "soft_relu": (1,),
    "swish": (1,),
    "hardsigmoid": (1 / 6, 1 / 2),
    "hardswish": (1 / 6, 1 / 2),
    "clip": (None, None),
    "clip_v2": (None, None),
    "linear": (None, None),
    "pow": (None, None),
    "sum": (1,),
}


class Step(NamedTuple):
    scalars: dict[str, object]
    tensors: dict[str, tuple[int, Tensor | None]]  # each field's slot and tensor


def parameters(function: str, given: Sequence[object]) -> dict[str, object]:
    """A function's alpha and beta, where None is the default."""
    defaults, values = _PARAMETERS.get(function, ()), dict(enumerate(given))
    if any(value is not None for value in given[len(defaults) :]):
        raise InvalidError(f"{function} takes at most {len(defaults)} of alpha and beta")
    chosen = [default if values.get(i) is None else values[i] for i, default in enumerate(defaults)]
    if None in chosen:
        raise InvalidError(f"{function} needs both alpha and beta")
    return dict(zip(("alpha", "beta"), chosen, strict=False))


def _step(index: int, op: object, number_type: _dtypes.DType) -> Step:
    place = f"post_ops[{index}]"
    name, *args = op if isinstance(op, tuple) and op else (op,)
    if not isinstance(name, str):
        raise TypeError(f"{place} is {kind_of(name)}; expected 'relu' or ('add', y), say")
    algorithm = _names.choice(place, name, _names.FUNCTIONS | _names.OPERATORS | _OTHERS)
    if name in _names.FUNCTIONS or name == "sum":
        return Step({"algorithm": algorithm, **parameters(name, args)}, {})

    usage = {"select": "condition, otherwise", "dropout": "p, seed, [offset], [mask]"}.get(
        name, "y"
    )
    if not usage.count(",") - usage.count("[") < len(args) <= usage.count(",") + 1:
        raise InvalidError(f"{place} is written as ({name!r}, {usage})")
    slot = _names.indexed(_names.POST_OP, index)
    tensors: dict[str, tuple[int, Tensor | None]] = {}
    if name == "select":
        condition_slot = _names.indexed(_names.POST_OP_CONDITION, index)
        tensors["condition"] = condition_slot, operand(place, args.pop(0))
    elif name == "dropout":
        _, seed, offset, mask = (*args, None, None)[:4]
        number_type = _dtypes.F32
        tensors["seed"] = _names.slot_of("dropout_seed"), operand(place, seed, _dtypes.S64)
        if offset is not None:
            tensors["offset"] = (
                _names.slot_of("dropout_offset"),
                operand(place, offset, _dtypes.S64),
            )
        tensors["mask"] = _names.slot_of("dropout_mask"), written(place, mask)
    if name == "store":
        y = written(place, tensor(place, args[0]))
    else:
        y = operand(place, args[0], number_type)
    return Step({"algorithm": algorithm}, {**tensors, "operand": (slot, y)})


def steps(post_ops: object, dst: Tensor) -> list[Step]:
    if not isinstance(post_ops, tuple):
        raise TypeError(f"post_ops is {post_ops!r}; expected a list, such as ['relu']")
    parsed = [_step(index, op, dst.number_type) for index, op in enumerate(post_ops)]
    if dst.index is None and any(step.scalars["algorithm"] == _OTHERS["sum"] for step in parsed):
        raise InvalidError("the post-op 'sum' adds what out holds, so it needs out")
    return parsed
