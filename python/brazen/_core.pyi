from collections.abc import Callable, Mapping
from typing import Any

Facts = tuple[tuple[int, int, int], tuple[int, ...], tuple[int, ...], tuple[int, int], bool]

def connect(
    plans: Mapping[bytes, object],
    exporter_of: Callable[[type], object],
    make_plan: Callable[[bytes, Any, tuple[object, ...], dict[str, object]], object],
    error_of: Callable[[int], type[Exception]],
) -> None:
    """Gives the extension its cache of plans, and the functions that it calls back."""

def call(function: object, args: tuple[object, ...], keywords: dict[str, object]) -> Any:
    """Runs the plan for these arguments, which `make_plan` makes if the cache has none."""

def describe(value: object) -> Facts | None:
    """An array's DLPack type, dims, strides if it has any, device, and whether it is read-only."""

def is_usable_exchange(table: object) -> bool:
    """Whether a type's `__dlpack_c_exchange_api__` can serve as its exporter."""

def open_device(name: str, dlpack_type: int, index: int) -> object: ...
def create(device: object, descriptor_address: int) -> tuple[object, int]:
    """A primitive, and the bytes of scratch that it needs."""

def version() -> str: ...
