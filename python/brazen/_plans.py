"""Plans, and their cache.

The body of a primitive's function runs only for arguments of a new form, and then sees a Tensor in
place of each array. The plan that is made from its request serves every such call, in C.
"""

import functools
import numbers
import struct
import threading
from collections.abc import Callable
from typing import Any, NamedTuple, TypeVar, cast

from . import _core, _devices, _dtypes, _names
from ._errors import InvalidError, error_of
from ._libraries import Allocator, exporter_of, library_of, strides_in_order
from ._requests import Binding, Request
from ._tensors import Quantised, Tensor

CACHE_SIZE = 4096

_Function = TypeVar("_Function", bound=Callable[..., object])


class Plan(NamedTuple):
    """extension/run.c reads these by position. An index counts the arguments, then new outputs."""

    device: object
    primitive: object
    bindings: bytes
    allocators: tuple[Allocator, ...]
    results: tuple[int | None, ...]
    stream: object
    capturing: Callable[[], bool] | None
    kept: list[object]  # whose addresses are in the key


class _Arguments:
    """One call's arrays, in the order in which extension/keys.c meets them."""

    def __init__(self) -> None:
        self.arrays: list[Any] = []
        self.devices: list[_devices.Device] = []
        self.read_only: list[bool] = []
        self.kept: list[object] = []

    def replaced(self, name: str, value: object) -> object:
        if isinstance(value, tuple | list):
            self.kept.append(type(value))
            items = tuple(self.replaced(name, item) for item in value)
            return Quantised._make(items) if isinstance(value, Quantised) else items
        if facts := _core.describe(value):
            return self._tensor(name, value, facts)
        if not isinstance(value, str | numbers.Real):
            self.kept.append(value)
        return value

    def _tensor(self, name: str, array: Any, facts: "_core.Facts") -> Tensor:
        dlpack_type, shape, strides, device, read_only = facts
        dtype = _dtypes.from_dlpack(*dlpack_type)
        if not dtype:
            shown = getattr(array, "dtype", dlpack_type)
            raise TypeError(f"{name} holds {shown}, which Brazen does not take")
        dense = strides_in_order(shape, tuple(range(len(shape))))
        if not strides or 0 in shape:
            strides = dense
        # Libraries give any stride to a dim of one element.
        strides = tuple(
            usual if size == 1 and step != 1 else step
            for size, step, usual in zip(shape, strides, dense, strict=True)
        )
        self.arrays.append(array)
        self.devices.append(_devices.from_dlpack(*device))
        self.read_only.append(read_only or not library_of(type(array)).is_mutable)
        has_strides = library_of(type(self.arrays[0])).has_strides
        return Tensor(dtype, shape, strides, len(self.arrays) - 1, has_strides=has_strides)

    def check(self, bindings: list[Binding]) -> None:
        """That these arrays can serve one primitive."""
        given = [(each.tensor.index, each) for each in bindings if each.tensor.index is not None]
        leader, first = given[0]
        device, library = self.devices[leader], library_of(type(self.arrays[leader])).name
        for index, (name, _, tensor) in given:
            if self.devices[index] != device:
                raise InvalidError(
                    f"{name} is on {self.devices[index]}, but {first.name} is on {device}"
                )
            if (
                not device.is_cpu
                and (other := library_of(type(self.arrays[index])).name) != library
            ):
                raise TypeError(
                    f"{name} is from {other} and {first.name} from {library}, whose streams "
                    "differ; convert one with from_dlpack"
                )
            if tensor.is_written and self.read_only[index]:
                raise InvalidError(f"{name} is to be written, but its array is read-only")


def _packed(slot: int, tensor: Tensor) -> bytes:
    if tensor.number is None:
        return struct.pack("=Qq8x", slot, tensor.index)
    code = {"f32": "f4x", "f64": "d", "s32": "i4x", "s64": "q"}[tensor.dtype.name]
    return struct.pack(f"=Qq{code}", slot, -1, tensor.number)


def _plan(request: Request, arguments: _Arguments) -> Plan:
    bindings = request.bindings
    arguments.check(bindings)
    like, device = arguments.arrays[0], arguments.devices[0]
    library, opened = library_of(type(like)), _devices.opened(device)
    stream, capturing = (not device.is_cpu and library.stream(type(like), device)) or (None, None)

    primitive, scratch_bytes = request.create(opened)
    if scratch_bytes and stream:
        scratch = Tensor(_dtypes.U8, (scratch_bytes,), (1,), new_order=(0,))
        bindings.append(Binding("scratch", _names.SCRATCH, scratch))
    allocators: list[Allocator] = []
    for _, _, new in bindings:
        if new.index is None and new.number is None:
            new.index = len(arguments.arrays) + len(allocators)
            shape = new.new_shape or new.shape
            allocators.append(library.allocator(like, shape, new.new_order, new.dtype))
    return Plan(
        opened,
        primitive,
        b"".join(_packed(slot, tensor) for _, slot, tensor in bindings),
        tuple(allocators),
        tuple(result.index for result in request.results),
        stream,
        capturing,
        arguments.kept,
    )


_plans: dict[bytes, Plan] = {}
_plans_lock = threading.RLock()


def _make_plan(
    key: bytes, body: Any, args: tuple[object, ...], keywords: dict[str, object]
) -> Plan:
    arguments = _Arguments()
    names = body.__code__.co_varnames[: body.__code__.co_argcount] + ("an argument",) * len(args)
    args = tuple(map(arguments.replaced, names, args))
    keywords = {name: arguments.replaced(name, value) for name, value in keywords.items()}
    plan = _plan(body(*args, **keywords), arguments)
    with _plans_lock:
        while len(_plans) >= CACHE_SIZE:
            del _plans[next(iter(_plans))]
        _plans[key] = plan
    return plan


_core.connect(_plans, exporter_of, _make_plan, error_of)


def primitive(body: _Function) -> _Function:
    call = _core.call

    @functools.wraps(body)
    def run(*args: object, **keywords: object) -> object:
        return call(body, args, keywords)

    run.__module__ = __package__
    return cast(_Function, run)
