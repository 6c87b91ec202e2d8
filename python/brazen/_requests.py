"""A request: a filled-in descriptor, and which tensor goes in which slot."""

import ctypes
import numbers
from typing import Any, NamedTuple, TypeVar, cast

from . import _core, _dtypes, _names, _post_ops, _structs
from ._errors import InvalidError
from ._tensors import Tensor, integer, kind_of, operand, tensor

_R = TypeVar("_R")

# What a number becomes in these fields. Elsewhere it is a float.
_NUMBER_TYPES = {
    "dropout": _dtypes.F32,
    "dropout_seed": _dtypes.S64,
    "dropout_offset": _dtypes.S64,
    "rounding_seed": _dtypes.S32,
}


class Binding(NamedTuple):
    name: str
    slot: int
    tensor: Tensor


def _real(name: str, value: object) -> float:
    if not isinstance(value, numbers.Real):
        raise TypeError(f"{name} is {kind_of(value)}; expected a number")
    return float(value)


class Request:
    def __init__(
        self, kind: type[_structs.Descriptor], returns: list[str], fields: dict[str, object]
    ) -> None:
        self.bindings: list[Binding] = []
        self.results = [tensor(name, fields[name]) for name in returns]
        self.descriptor = kind(size=ctypes.sizeof(kind), kind=kind.KIND)
        if "post_ops" in fields:
            fields["post_ops"] = _post_ops.steps(fields["post_ops"], self.results[0])
        self._fill(self.descriptor, fields)

    def create(self, device: object) -> tuple[object, int]:
        return _core.create(device, ctypes.addressof(self.descriptor))

    def _fill(self, struct: ctypes.Structure, fields: dict[str, object]) -> None:
        types = {field[0]: field[1] for field in struct._fields_}
        for name, value in fields.items():
            if value is not None:
                setattr(struct, name, self._convert(name, types[name], value))

    def _convert(self, name: str, ctype: Any, value: Any) -> object:
        if ctype is _structs.TENSOR:
            given = operand(name, value, _NUMBER_TYPES.get(name, self.results[0].number_type))
            return self._bind(name, _names.slot_of(name), given)
        if name == "srcs":
            slots = [_names.indexed(_names.slot_of("src"), i) for i in range(len(value))]
            names = [f"srcs[{i}]" for i in range(len(value))]
            return (_structs.TENSOR * len(value))(*map(self._bind, names, slots, value))
        if ctype is _structs.PostOps:
            steps = (_structs.PostOp * len(value))(*map(self._step, range(len(value)), value))
            return ctype(steps, len(value), ctypes.sizeof(_structs.PostOp))
        if ctype is _structs.FLOATS:
            return (ctypes.c_float * len(value))(*(_real(name, each) for each in value))
        if ctype is _structs.Window:
            return ctype(**value)
        if ctype is ctypes.c_float:
            return _real(name, value)
        least = 0 if ctype is ctypes.c_uint32 else None
        return integer(name, value, 8 * ctypes.sizeof(ctype), least)

    def _step(self, index: int, step: _post_ops.Step) -> _structs.PostOp:
        struct = _structs.PostOp()
        self._fill(struct, step.scalars)
        for field, (slot, given) in step.tensors.items():
            if given:
                setattr(struct, field, self._bind(f"post_ops[{index}]", slot, given))
        return struct

    def _bind(self, name: str, slot: int, given: Tensor) -> Any:
        if len(given.shape) > _structs.MAX_RANK:
            raise InvalidError(
                f"{name} has {len(given.shape)} dims; the most is {_structs.MAX_RANK}"
            )
        self.bindings.append(Binding(name, slot, given))
        struct = _structs.TensorStruct(
            size=ctypes.sizeof(_structs.TensorStruct),
            dtype=given.dtype.number,
            layout=_structs.STRIDED if given.number is None else _structs.HOST_SCALAR,
            rank=len(given.shape),
            dims=given.shape,
            strides=given.strides,
        )
        if given.scales:
            struct.scales = self._bind(f"{name}'s scales", slot | _names.SCALES, given.scales)
        if given.zero_points:
            points = f"{name}'s zero points", slot | _names.ZERO_POINTS, given.zero_points
            struct.zero_points = self._bind(*points)
        return ctypes.pointer(struct)


def request(kind: type[_structs.Descriptor], returns: Any = "dst", **fields: object) -> _R:  # type: ignore[type-var]
    """What a primitive's function returns. Its caller gets the arrays that `returns` names."""
    return cast(_R, Request(kind, returns.split(), fields))
