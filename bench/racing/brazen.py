"""As much of libbrazen as the race needs, through ctypes."""

import ctypes as ct
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path

DTYPES = {"f32": 1, "f16": 2, "bf16": 3}
MATH = {"strict": 0, "tf32": 1}
GELU_ERF, ADD = 17, 64
SRC, WEIGHTS, BIAS, DST, SCRATCH = 1, 2, 3, 4, 6
MEAN, VARIANCE, SCALE, SHIFT = 9, 10, 11, 12
_UNSUPPORTED = 2
_STRIDED, _KIND_MATMUL, _MAX_RANK, _MAX_BLOCKS = 1, 1, 12, 6


def post_op_slot(index: int) -> int:
    return 7 | index << 8


def diff_slot(slot: int) -> int:
    return slot | 1 << 24


class BrazenError(Exception):
    """A call into the library failed."""


class Tensor(ct.Structure):
    _fields_ = (
        ("size", ct.c_uint32),
        ("dtype", ct.c_uint32),
        ("layout", ct.c_uint32),
        ("rank", ct.c_uint32),
        ("dims", ct.c_int64 * _MAX_RANK),
        ("strides", ct.c_int64 * _MAX_RANK),
        ("alignment", ct.c_uint32),
        ("block_count", ct.c_uint32),
        ("blocks", ct.c_int32 * (2 * _MAX_BLOCKS)),
    )


class PostOp(ct.Structure):
    _fields_ = (
        ("algorithm", ct.c_uint32),
        ("dtype", ct.c_uint32),
        ("alpha", ct.c_float),
        ("beta", ct.c_float),
        ("zero_point", ct.c_int32),
        ("unused", ct.c_uint32),
        ("operand", ct.POINTER(Tensor)),
        ("condition", ct.POINTER(Tensor)),
    )


class _Arg(ct.Structure):
    _fields_ = (("slot", ct.c_uint64), ("data", ct.c_void_p))


class _Array(ct.Structure):
    """brz_post_ops and brz_args."""

    _fields_ = (("items", ct.c_void_p), ("count", ct.c_uint32), ("item_size", ct.c_uint32))


class _MatmulDesc(ct.Structure):
    _fields_ = (
        ("size", ct.c_uint32),
        ("kind", ct.c_uint32),
        ("src", ct.POINTER(Tensor)),
        ("weights", ct.POINTER(Tensor)),
        ("bias", ct.POINTER(Tensor)),
        ("dst", ct.POINTER(Tensor)),
        ("post_ops", _Array),
        ("math", ct.c_uint32),
        ("unused", ct.c_uint32),
    )


class _DeviceDesc(ct.Structure):
    _fields_ = (
        ("size", ct.c_uint32),
        ("reserved_units", ct.c_uint32),
        ("name", ct.c_char_p),
        ("tuning", ct.c_char_p),
        ("parallel_for", ct.c_void_p),
        ("parallel_for_context", ct.c_void_p),
        ("threads", ct.c_uint32),
        ("unused", ct.c_uint32),
    )


def matrix(dtype: str, rows: int, columns: int, *, transposed: bool = False) -> Tensor:
    tensor = Tensor(ct.sizeof(Tensor), DTYPES[dtype], _STRIDED, 2)
    tensor.dims[:2] = rows, columns
    tensor.strides[:2] = (1, rows) if transposed else (columns, 1)
    return tensor


def _array(kind: type[ct.Structure], items: Sequence[ct.Structure]) -> _Array:
    """The result keeps its items alive."""
    return _Array(ct.cast((kind * len(items))(*items), ct.c_void_p), len(items), ct.sizeof(kind))


class Device:
    """A CUDA device, opened by one build of the library with one tuning."""

    def __init__(self, library: Path, tuning: str) -> None:
        self.library = ct.CDLL(str(library.resolve()))
        for name in ("brz_last_error", "brz_primitive_impl", "brz_device_name"):
            getattr(self.library, name).restype = ct.c_char_p
        self.handle, self.stream = ct.c_void_p(), ct.c_void_p()
        desc = _DeviceDesc(ct.sizeof(_DeviceDesc), 0, b"cuda:0", tuning.encode() or None)
        self.call("brz_device_create", ct.byref(desc), ct.byref(self.handle))
        self.name: str = self.library.brz_device_name(self.handle).decode()

    def call(self, function: str, *arguments: object) -> None:
        if status := getattr(self.library, function)(*arguments):
            message = self.library.brz_last_error().decode(errors="replace")
            raise BrazenError(f"unimplemented: {message}" if status == _UNSUPPORTED else message)

    def use_stream(self, cu_stream: int) -> None:
        self.call(
            "brz_cuda_stream_wrap", self.handle, ct.c_void_p(cu_stream), ct.byref(self.stream)
        )


class TextForm:
    """Turns lines of the text form into descriptors, which any build of the library takes."""

    def __init__(self, bridge: Path) -> None:
        self._library = ct.CDLL(str(bridge.resolve()))
        self._library.race_describe.restype = self._library.race_descriptor.restype = ct.c_void_p
        self._library.race_error.restype = ct.c_char_p

    def describe(self, line: str) -> int:
        """The descriptor's address, valid until the program ends."""
        problem = self._library.race_describe(line.encode())
        if not problem:
            raise BrazenError(self._library.race_error().decode(errors="replace"))
        return int(self._library.race_descriptor(ct.c_void_p(problem)))


class Primitive:
    """Creating one compiles its kernels, and lets other Python threads run meanwhile."""

    def __init__(self, device: Device, desc_address: int) -> None:
        self.device, self.handle = device, ct.c_void_p()
        descs = ct.byref(ct.c_void_p(desc_address))
        device.call("brz_create_many", device.handle, ct.c_size_t(1), descs, ct.byref(self.handle))
        self.impl: str = device.library.brz_primitive_impl(self.handle).decode()
        scratch = ct.c_size_t()
        device.call("brz_scratch_size", self.handle, _array(_Arg, ()), ct.byref(scratch))
        self.scratch_bytes = scratch.value

    def bind(self, pointers: Mapping[int, int]) -> Callable[[], None]:
        """A function that runs on these device pointers, in the device's stream."""
        args = _array(_Arg, [_Arg(slot, pointer) for slot, pointer in pointers.items()])
        return lambda: self.device.call("brz_run", self.handle, self.device.stream, args)


class Matmul(Primitive):
    def __init__(
        self, device: Device, tensors: Mapping[int, Tensor], post_ops: Sequence[PostOp], math: str
    ) -> None:
        src, weights, bias, dst = (
            ct.pointer(tensors[slot]) if slot in tensors else None
            for slot in (SRC, WEIGHTS, BIAS, DST)
        )
        steps = _array(PostOp, post_ops)
        desc = _MatmulDesc(
            ct.sizeof(_MatmulDesc), _KIND_MATMUL, src, weights, bias, dst, steps, MATH[math]
        )
        super().__init__(device, ct.addressof(desc))
