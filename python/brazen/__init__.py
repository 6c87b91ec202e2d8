"""Deep-learning primitives with fused post-ops, on NumPy, PyTorch, CuPy and JAX arrays.

    y = brazen.matmul(x, w, bias=b, post_ops=["gelu_erf", ("add", residual)])

A function runs where its arrays are, on their library's current stream, and copies nothing. It
returns `out` if that is given, and else a new array. It records no gradients: brazen.torch does.
"""

from . import _core
from ._attention import attention, attention_backward
from ._channel_norm import batch_norm, batch_norm_backward, group_norm, group_norm_backward
from ._convolution import (
    convolution,
    convolution_backward_data,
    convolution_backward_weights,
)
from ._deconvolution import (
    deconvolution,
    deconvolution_backward_data,
    deconvolution_backward_weights,
)
from ._elementwise import (
    binary,
    concat,
    eltwise,
    eltwise_backward,
    reorder,
    shuffle,
    weighted_sum,
)
from ._errors import (
    DeviceError,
    Error,
    InvalidError,
    OutOfMemoryError,
    UnavailableError,
    UnsupportedError,
)
from ._inner_product import (
    inner_product,
    inner_product_backward_data,
    inner_product_backward_weights,
)
from ._layer_norm import layer_norm, layer_norm_backward
from ._matmul import gated_mlp, grouped_matmul, matmul, sparse_matmul
from ._post_ops import PostOps
from ._prelu import prelu, prelu_backward
from ._reduction import reduction, softmax, softmax_backward
from ._rnn import rnn, rnn_backward
from ._spatial import lrn, lrn_backward, pooling, pooling_backward, resampling, resampling_backward
from ._tensors import Array, Quantised

__version__ = _core.version()

__all__ = [
    "Array",
    "DeviceError",
    "Error",
    "InvalidError",
    "OutOfMemoryError",
    "PostOps",
    "Quantised",
    "UnavailableError",
    "UnsupportedError",
    "attention",
    "attention_backward",
    "batch_norm",
    "batch_norm_backward",
    "binary",
    "concat",
    "convolution",
    "convolution_backward_data",
    "convolution_backward_weights",
    "deconvolution",
    "deconvolution_backward_data",
    "deconvolution_backward_weights",
    "eltwise",
    "eltwise_backward",
    "gated_mlp",
    "group_norm",
    "group_norm_backward",
    "grouped_matmul",
    "inner_product",
    "inner_product_backward_data",
    "inner_product_backward_weights",
    "layer_norm",
    "layer_norm_backward",
    "lrn",
    "lrn_backward",
    "matmul",
    "pooling",
    "pooling_backward",
    "prelu",
    "prelu_backward",
    "reduction",
    "reorder",
    "resampling",
    "resampling_backward",
    "rnn",
    "rnn_backward",
    "shuffle",
    "softmax",
    "softmax_backward",
    "sparse_matmul",
    "weighted_sum",
]
