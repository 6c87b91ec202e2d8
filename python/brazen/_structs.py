"""The structs of <brazen/brazen.h>. They grow only at the end, so these stay valid."""

import ctypes
from typing import Any, ClassVar

MAX_RANK, MAX_SPATIAL = 12, 3
STRIDED, HOST_SCALAR = 1, 3


class TensorStruct(ctypes.Structure):
    pass


TENSOR = ctypes.POINTER(TensorStruct)
FLOATS = ctypes.POINTER(ctypes.c_float)
_U32, _I32, _I64, _F32 = ctypes.c_uint32, ctypes.c_int32, ctypes.c_int64, ctypes.c_float

Fields = list[tuple[str, Any]]


def _of(ctype: Any, names: str) -> Fields:
    return [(name, ctype) for name in names.split()]


TensorStruct._fields_ = (
    _of(_U32, "size dtype layout rank")
    + _of(_I64 * MAX_RANK, "dims strides")
    + _of(_U32, "alignment block_count")
    + _of(_I32 * 12, "blocks")
    + _of(TENSOR, "scales zero_points")
)


class PostOp(ctypes.Structure):
    _fields_ = (
        _of(_U32, "algorithm dtype")
        + _of(_F32, "alpha beta")
        + _of(_I32, "zero_point unused")
        + _of(TENSOR, "operand condition seed offset mask")
    )


class PostOps(ctypes.Structure):
    _fields_ = _of(ctypes.POINTER(PostOp), "steps") + _of(_U32, "count step_size")


class Window(ctypes.Structure):
    _fields_ = _of(_I64 * MAX_SPATIAL, "kernel strides dilations pad_before pad_after")


class Descriptor(ctypes.Structure):
    KIND: ClassVar[int]


def _descriptor(name: str, kind: int, *parts: Fields) -> type[Descriptor]:
    fields = _of(_U32, "size kind") + [field for part in parts for field in part]
    return type(f"brz_{name}_desc", (Descriptor,), {"_fields_": fields, "KIND": kind})


def _tensors(names: str) -> Fields:
    """Most descriptors start with their tensors, and then their post-ops."""
    return _of(TENSOR, names) + _of(PostOps, "post_ops")


_ALGORITHM = _of(_U32, "algorithm")
_SRCS = _of(ctypes.POINTER(TENSOR), "srcs")
_WINDOW = _of(Window, "window")
_LAYER = _tensors("src weights bias dst diff_src diff_weights diff_bias diff_dst")
_CHANNEL_NORM = (
    _tensors("src dst scale shift mean variance diff_dst diff_src diff_scale diff_shift diff_src1"),
    _of(_F32, "epsilon"),
    _of(_U32, "groups given_statistics"),
)

MATMUL = _descriptor(
    "matmul",
    1,
    _tensors("src weights bias dst"),
    _of(_U32, "math dst_scaling"),
    _of(TENSOR, "rounding_seed"),
)
ELTWISE = _descriptor(
    "eltwise",
    2,
    _tensors("src dst"),
    _ALGORITHM,
    _of(_F32, "alpha beta"),
    _of(TENSOR, "diff_dst diff_src"),
)
BINARY = _descriptor("binary", 3, _tensors("src src1 condition dst"), _ALGORITHM)
REORDER = _descriptor("reorder", 4, _tensors("src dst"))
PRELU = _descriptor(
    "prelu",
    5,
    _tensors("src weights dst"),
    _of(TENSOR, "diff_dst diff_src diff_weights"),
)
SUM = _descriptor("sum", 6, _SRCS, _of(FLOATS, "factors"), _tensors("dst"), _of(_U32, "src_count"))
CONCAT = _descriptor("concat", 7, _SRCS, _tensors("dst"), _of(_U32, "src_count"), _of(_I32, "axis"))
SHUFFLE = _descriptor("shuffle", 8, _tensors("src dst"), _of(_I64, "group_size"), _of(_I32, "axis"))
SOFTMAX = _descriptor(
    "softmax",
    9,
    _tensors("src dst diff_dst diff_src"),
    _ALGORITHM,
    _of(_I32, "axis"),
)
LAYER_NORM = _descriptor(
    "layer_norm",
    10,
    _of(TENSOR, "src dst scale shift mean variance src1 dst1"),
    _tensors("diff_dst diff_src diff_scale diff_shift diff_dst1"),
    _of(_F32, "epsilon"),
    _of(_U32, "rms given_statistics"),
)
BATCH_NORM = _descriptor("channel_norm", 11, *_CHANNEL_NORM)
GROUP_NORM = _descriptor("channel_norm", 12, *_CHANNEL_NORM)
REDUCTION = _descriptor("reduction", 13, _tensors("src dst"), _ALGORITHM, _of(_F32, "p epsilon"))
POOLING = _descriptor(
    "pooling", 14, _tensors("src dst diff_src diff_dst workspace"), _WINDOW, _ALGORITHM
)
RESAMPLING = _descriptor("resampling", 15, _tensors("src dst diff_src diff_dst"), _ALGORITHM)
LRN = _descriptor(
    "lrn",
    16,
    _tensors("src dst diff_src diff_dst"),
    _of(_U32, "algorithm local_size"),
    _of(_F32, "alpha beta k"),
)
CONVOLUTION = _descriptor("convolution", 18, _LAYER, _WINDOW, _of(_U32, "groups math"))
DECONVOLUTION = _descriptor("deconvolution", 19, _LAYER, _WINDOW, _of(_U32, "groups math"))
INNER_PRODUCT = _descriptor("inner_product", 20, _LAYER, _of(_U32, "math"))
GROUPED_MATMUL = _descriptor(
    "grouped_matmul", 21, _tensors("src weights bias dst ends"), _of(_U32, "math")
)
GATED_MLP = _descriptor(
    "gated_mlp", 22, _tensors("src gate up down dst"), _of(_U32, "activation math")
)
ATTENTION = _descriptor(
    "attention",
    23,
    _of(TENSOR, "query key value dst mask log_sum_exp query_lengths key_lengths page_table"),
    _tensors("dropout dropout_seed dropout_offset diff_dst diff_query diff_key diff_value"),
    _of(FLOATS, "scale"),
    _of(_I64, "window"),
    _of(_U32, "causal"),
    _of(_F32, "soft_cap"),
)
RNN = _descriptor(
    "rnn",
    24,
    _of(_U32, "cell direction"),
    _of(TENSOR, "src dst src_state dst_state src_cell dst_cell weights state_weights"),
    _of(TENSOR, "bias state_bias peephole projection attention"),
    _of(TENSOR, "diff_src diff_dst diff_src_state diff_dst_state diff_src_cell diff_dst_cell"),
    _of(TENSOR, "diff_weights diff_state_weights diff_bias diff_state_bias diff_peephole"),
    _tensors("diff_projection diff_attention"),
    _of(_U32, "activation"),
    _of(_F32, "alpha"),
    _of(_U32, "reset_first has_workspace accumulate math"),
)
SPARSE_MATMUL = _descriptor(
    "sparse_matmul", 25, _tensors("src weights bias dst rows columns"), _of(_U32, "sparsity")
)
