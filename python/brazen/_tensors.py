"""Tensors: what stands in for arrays while a function describes its primitive."""

import dataclasses
import numbers
from collections.abc import Sequence
from typing import Any, Generic, NamedTuple, Protocol, TypeAlias, TypeVar

from . import _dtypes
from ._dtypes import DType
from ._errors import InvalidError
from ._libraries import Dims, strides_in_order


class Array(Protocol):
    """An array of NumPy, PyTorch, CuPy or JAX, or any other that DLPack can lend."""

    def __dlpack__(self, *args: Any, **kwargs: Any) -> object: ...


A = TypeVar("A", bound=Array)
_Values = TypeVar("_Values", bound=Array, covariant=True)


class Quantised(NamedTuple, Generic[_Values]):
    """Stands for scales * (values - zero_points).

    Each dim of the scales or zero points is that of the values, or 1, or a divisor of it, which
    makes groups. `dtype` reads bytes as another type; a 4-bit one doubles the contiguous dim.
    """

    values: _Values
    # The tuple is another Quantised. Saying so makes the type recursive, which defeats inference.
    scales: Array | tuple[object, ...] | float | None = None
    zero_points: Array | tuple[object, ...] | float | None = None
    dtype: object = None


Input: TypeAlias = A | Quantised[A]
Operand = Array | Quantised[Array] | float


@dataclasses.dataclass(eq=False, repr=False)
class Tensor:
    dtype: DType
    shape: Dims
    strides: Dims
    index: int | None = None  # among the call's arrays; None for a new output or a number
    number: float | None = None
    new_order: Dims = ()  # of a new output's dims in memory
    new_shape: Dims | None = None  # of that output's array, if the primitive sees other dims
    scales: "Tensor | None" = None
    zero_points: "Tensor | None" = None
    has_strides: bool = True  # whether the call's new arrays can
    is_written: bool = False

    def __repr__(self) -> str:
        return f"an array of {self.shape}"

    @property
    def number_type(self) -> DType:
        """What a number becomes beside it."""
        return _dtypes.F64 if self.dtype == _dtypes.F64 else _dtypes.F32

    @property
    def order(self) -> Dims:
        """Its dims, outermost first. One that broadcasts or has one element keeps its place."""
        dims = range(len(self.shape))
        stepped = [dim for dim in dims if self.shape[dim] > 1 and self.strides[dim]]
        ranked = iter(sorted(stepped, key=lambda dim: -self.strides[dim]))
        return tuple(next(ranked) if dim in stepped else dim for dim in dims)


def kind_of(value: object) -> str:
    """For a message. By now arrays are Tensors, and lists are tuples."""
    names = {Tensor: "an array", tuple: "a list"}
    return names.get(type(value), f"a {type(value).__name__}")


def _reinterpreted(name: str, values: Tensor, dtype: DType) -> Tensor:
    if values.dtype.bits != max(dtype.bits, 8):
        raise TypeError(f"{name} holds {values.dtype.name}, which cannot be read as {dtype.name}")
    if dtype.bits >= 8:
        return dataclasses.replace(values, dtype=dtype)
    dims = range(len(values.shape))
    contiguous = sorted((values.shape[d] > 1, d) for d in dims if values.strides[d] == 1)
    if not contiguous:
        raise InvalidError(f"{name} holds {dtype.name}, so one of its dims must be contiguous")
    packed = contiguous[-1][1]
    shape = tuple(size * 2 if d == packed else size for d, size in enumerate(values.shape))
    strides = tuple(1 if d == packed else 2 * step for d, step in enumerate(values.strides))
    return dataclasses.replace(values, dtype=dtype, shape=shape, strides=strides)


def tensor(name: str, value: object, min_rank: int = 0) -> Tensor:
    """Checks that an argument is an array, perhaps a quantised one."""
    if isinstance(value, Quantised):
        values = tensor(name, value.values)
        if value.dtype is not None:
            values = _reinterpreted(name, values, _dtypes.named(value.dtype))
        if value.scales is not None:
            values.scales = operand(f"{name}'s scales", value.scales)
        if value.zero_points is not None:
            values.zero_points = operand(f"{name}'s zero points", value.zero_points, _dtypes.S32)
        value = values
    if not isinstance(value, Tensor):
        raise TypeError(f"{name} is {kind_of(value)}; expected an array with __dlpack__")
    if len(value.shape) < min_rank:
        raise InvalidError(f"{name} has the shape {value.shape}; expected {min_rank} or more dims")
    return value


def operand(name: str, value: object, number_type: DType = _dtypes.F32) -> Tensor:
    """An array, or a number, which stays on the host."""
    if not isinstance(value, numbers.Real):
        return tensor(name, value)
    if number_type in _dtypes.WIDE_FLOATS:
        return Tensor(number_type, (), (), number=float(value))
    return Tensor(number_type, (), (), number=integer(name, value, number_type.bits))


def integer(name: str, value: object, bits: int = 64, least: int | None = None) -> int:
    if not isinstance(value, numbers.Integral):
        raise TypeError(f"{name} is {value!r}; expected an integer")
    least, most = -(2 ** (bits - 1)) if least is None else least, 2 ** (bits - 1) - 1
    if not least <= int(value) <= most:
        raise InvalidError(f"{name} is {value}; expected {least} to {most}")
    return int(value)


def integers(name: str, values: object, least: int | None = None) -> Dims:
    if not isinstance(values, tuple):
        raise TypeError(f"{name} is {values!r}; expected a list or tuple of integers")
    return tuple(integer(name, value, least=least) for value in values)


def axis_of(src: Tensor, axis: object) -> int:
    rank, counted = len(src.shape), integer("axis", axis)
    if not -rank <= counted < rank:
        raise InvalidError(f"axis is {axis}, but the array has {rank} dims")
    return counted % rank


def broadcast(*shapes: Sequence[int]) -> Dims:
    """The shape that these broadcast to, if they do. The library words the error if not."""
    rank = max(map(len, shapes))
    padded = [(1,) * (rank - len(shape)) + tuple(shape) for shape in shapes]
    return tuple(next((size for size in dim if size != 1), 1) for dim in zip(*padded, strict=True))


def written(name: str, value: object) -> Tensor | None:
    """An array that the caller gives to be filled, if it does."""
    if value is None:
        return None
    result = tensor(name, value)
    result.is_written = True
    return result


def output(
    out: object,
    like: Tensor,
    shape: Dims | None = None,
    dtype: object = None,
    *,
    keeps_order: bool = True,
    keeps_any_type: bool = False,
) -> Tensor:
    """The caller's `out`, or else a new array with the type and the order of dims of `like`."""
    shape = like.shape if shape is None else shape
    wanted = None if dtype is None else _dtypes.named(dtype)
    if given := written("out", out):
        if given.shape != shape:
            raise InvalidError(f"out has the shape {given.shape}, but the result has {shape}")
        if wanted and wanted.name != given.dtype.name:
            raise TypeError(f"out holds {given.dtype.name}, but dtype is {wanted.name}")
        return given

    is_plain = not like.scales and not like.zero_points and like.dtype.bits >= 8
    keeps_type = like.dtype in _dtypes.WIDE_FLOATS or (keeps_any_type and is_plain)
    keeps_order = keeps_order and like.has_strides and len(shape) == len(like.shape)
    order = like.order if keeps_order else tuple(range(len(shape)))
    # By name, so that booleans become u8, which holds whatever the post-ops make of them.
    wanted = wanted or _dtypes.named(like.dtype.name if keeps_type else "f32")
    return Tensor(wanted, shape, strides_in_order(shape, order), new_order=order, is_written=True)
