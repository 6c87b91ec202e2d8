"""What DLPack leaves to each array library: its current stream, and making a new array."""

import functools
import operator
import sys
from collections.abc import Callable
from typing import Any

from . import _core
from ._devices import Device
from ._dtypes import DType

Dims = tuple[int, ...]
Allocator = Callable[[], object]


def strides_in_order(shape: Dims, order: Dims) -> Dims:
    """The strides of a dense array whose dims lie in this order, outermost first."""
    strides, step = [0] * len(shape), 1
    for dim in reversed(order):
        strides[dim] = step
        step *= max(shape[dim], 1)
    return tuple(strides)


class Library:
    """Any library of the array API standard. It shows no stream, so a call waits for its result."""

    has_strides = False  # whether a new array can have its dims in any order
    is_mutable = True

    def __init__(self, name: str) -> None:
        self.name = name

    def exporter(self, array_type: type) -> object:
        return operator.methodcaller("__dlpack__")

    def stream(self, array_type: type, device: Device) -> tuple[object, Callable[[], bool]] | None:
        """What gives the current stream, and what tells whether a graph is capturing it."""
        return None

    def allocator(self, like: Any, shape: Dims, order: Dims, dtype: DType) -> Allocator:
        if not hasattr(like, "__array_namespace__"):
            raise TypeError(f"{self.name} has no __array_namespace__ to make a result; pass out")
        namespace = like.__array_namespace__()
        own_dtype = self._dtype(namespace, dtype)
        allocate = functools.partial(namespace.empty, shape, dtype=own_dtype, device=like.device)
        # JAX, for one, may give fewer bits than it is asked for.
        if (given := allocate().dtype) != own_dtype:
            raise TypeError(f"{self.name} gives {given} when asked for {dtype.library_name}")
        return allocate

    def _dtype(self, module: object, dtype: DType) -> Any:
        if dtype.dlpack_code is None or not hasattr(module, dtype.library_name):
            raise TypeError(f"{self.name} cannot make an array of {dtype.name}; pass out")
        return getattr(module, dtype.library_name)


class _Jax(Library):
    is_mutable = False

    def exporter(self, array_type: type) -> object:
        return lambda array: array.block_until_ready().__dlpack__()


class _NumPy(Library):
    has_strides = True

    def exporter(self, array_type: type) -> object:
        # Only DLPack 1 can lend a read-only array.
        if sys.modules["numpy"].lib.NumpyVersion(sys.modules["numpy"].__version__) < "2.1.0":
            return super().exporter(array_type)
        return operator.methodcaller("__dlpack__", max_version=(1, 0))

    def allocator(self, like: Any, shape: Dims, order: Dims, dtype: DType) -> Allocator:
        module = sys.modules[self.name]
        stored = tuple(shape[dim] for dim in order)
        allocate = functools.partial(module.ndarray, stored, self._dtype(module, dtype))
        axes = tuple(order.index(dim) for dim in range(len(order)))
        return allocate if order == tuple(sorted(order)) else lambda: allocate().transpose(axes)


class _CuPy(_NumPy):
    def exporter(self, array_type: type) -> object:
        return operator.methodcaller("__dlpack__", stream=-1)  # nothing to wait for on its own

    def stream(self, array_type: type, device: Device) -> tuple[object, Callable[[], bool]]:
        current = functools.partial(sys.modules["cupy"].cuda.get_current_stream, device.number)
        return lambda: current().ptr, lambda: current().is_capturing()

    def allocator(self, like: Any, shape: Dims, order: Dims, dtype: DType) -> Allocator:
        allocate, device = super().allocator(like, shape, order, dtype), like.device
        number, current_number = device.id, sys.modules["cupy"].cuda.runtime.getDevice

        def allocate_on_device() -> object:
            if current_number() == number:
                return allocate()
            with device:
                return allocate()

        return allocate_on_device


class _PyTorch(Library):
    has_strides = True

    def exporter(self, array_type: type) -> object:
        table = getattr(array_type, "__dlpack_c_exchange_api__", None)
        return table if _core.is_usable_exchange(table) else self._export

    @staticmethod
    def _export(tensor: Any) -> object:
        """For older versions. Unlike __dlpack__, it takes parameters and touches no stream."""
        if tensor.is_neg():
            raise BufferError("a tensor is negated lazily; call resolve_neg() on it")
        return sys.modules["torch"].utils.dlpack.to_dlpack(tensor)

    def stream(self, array_type: type, device: Device) -> tuple[object, Callable[[], bool]]:
        cuda, exporter = sys.modules["torch"].cuda, self.exporter(array_type)
        if _core.is_usable_exchange(exporter):
            return exporter, cuda.is_current_stream_capturing
        number = device.number
        return lambda: cuda.current_stream(number).cuda_stream, cuda.is_current_stream_capturing

    def allocator(self, like: Any, shape: Dims, order: Dims, dtype: DType) -> Allocator:
        torch, strides = sys.modules["torch"], strides_in_order(shape, order)
        options = {"dtype": self._dtype(torch, dtype), "device": like.device}
        return functools.partial(torch.empty_strided, shape, strides, **options)


_JAX = _Jax("jax")
_KNOWN = {
    "numpy": _NumPy("numpy"),
    "cupy": _CuPy("cupy"),
    "torch": _PyTorch("torch"),
    "jax": _JAX,
    "jaxlib": _JAX,
}


def library_of(array_type: type) -> Library:
    packages = [base.__module__.partition(".")[0] for base in array_type.__mro__]
    return next((_KNOWN[name] for name in packages if name in _KNOWN), Library(packages[0]))


def exporter_of(value_type: type) -> object:
    """None if values of this type are not arrays. NumPy's scalars count as numbers."""
    numpy = sys.modules.get("numpy")
    if not hasattr(value_type, "__dlpack__") or (numpy and issubclass(value_type, numpy.generic)):
        return None
    return library_of(value_type).exporter(value_type)
