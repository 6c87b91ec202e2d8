"""The devices that arrays live on."""

import contextlib
import ctypes
import functools
import importlib.util
import os
from pathlib import Path
from typing import NamedTuple

from . import _core
from ._errors import UnsupportedError

_CPU, _CUDA, _ROCM = 1, 2, 10  # DLPack's device types
_RUNTIMES = {_CPU: "cpu", _CUDA: "cuda", _ROCM: "hip"}
_PINNED_OR_MANAGED = {3: _CPU, 11: _CPU, 13: _CUDA}


class Device(NamedTuple):
    dlpack_type: int
    number: int

    @property
    def is_cpu(self) -> bool:
        return self.dlpack_type == _CPU

    def __str__(self) -> str:
        runtime = _RUNTIMES.get(self.dlpack_type, f"DLPack device type {self.dlpack_type}")
        return runtime if self.is_cpu else f"{runtime}:{self.number}"


def from_dlpack(dlpack_type: int, number: int) -> Device:
    dlpack_type = _PINNED_OR_MANAGED.get(dlpack_type, dlpack_type)
    return Device(dlpack_type, 0 if dlpack_type == _CPU else number)


def _load_nvrtc_from_wheels() -> None:
    """The library opens NVRTC by its bare name, which finds one that is loaded already."""
    wheels = importlib.util.find_spec("nvidia")
    for folder in (wheels and wheels.submodule_search_locations) or ():
        for path in sorted(Path(folder).glob("*/lib/libnvrtc.so.[0-9][0-9]")):
            with contextlib.suppress(OSError):  # the library then looks in the usual places
                ctypes.CDLL(str(path))


@functools.cache
def opened(device: Device) -> object:
    if device.dlpack_type not in _RUNTIMES:
        raise UnsupportedError(f"the arrays are on {device}; expected the CPU, CUDA or ROCm")
    if device.dlpack_type == _CUDA and not os.environ.get("BRAZEN_NVRTC"):
        _load_nvrtc_from_wheels()
    return _core.open_device(str(device), *device)
