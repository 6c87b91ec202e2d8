"""Element types, as Brazen, DLPack and the array libraries name them."""

from typing import NamedTuple


class DType(NamedTuple):
    name: str
    number: int  # a brz_dtype
    bits: int
    dlpack_code: int | None
    library_name: str


_DTYPES = (
    F32 := DType("f32", 1, 32, 2, "float32"),
    F16 := DType("f16", 2, 16, 2, "float16"),
    BF16 := DType("bf16", 3, 16, 4, "bfloat16"),
    F64 := DType("f64", 4, 64, 2, "float64"),
    S32 := DType("s32", 5, 32, 0, "int32"),
    DType("s8", 6, 8, 0, "int8"),
    U8 := DType("u8", 7, 8, 1, "uint8"),
    DType("s4", 8, 4, None, "int4"),
    DType("u4", 9, 4, None, "uint4"),
    DType("f8_e5m2", 10, 8, 12, "float8_e5m2"),
    DType("f8_e4m3", 11, 8, 10, "float8_e4m3fn"),
    DType("f4_e2m1", 12, 4, None, "float4_e2m1fn"),
    DType("e8m0", 13, 8, 14, "float8_e8m0fnu"),
    S64 := DType("s64", 14, 64, 0, "int64"),
    DType("u8", 7, 8, 6, "bool"),
)
WIDE_FLOATS = (F32, F16, BF16, F64)


def from_dlpack(code: int, bits: int, lanes: int) -> DType | None:
    return next((d for d in _DTYPES if (d.dlpack_code, d.bits, 1) == (code, bits, lanes)), None)


def named(dtype: object) -> DType:
    """Takes Brazen's name for a type, or an array library's name or object."""
    name = dtype.__name__ if isinstance(dtype, type) else str(dtype).removeprefix("torch.")
    for known in _DTYPES:
        if name in (known.name, known.library_name):
            return known
    names = ", ".join(dict.fromkeys(known.name for known in _DTYPES))
    raise TypeError(f"dtype is {dtype!r}; expected one of {names}, or an array library's own")
