"""Brazen as PyTorch operators, which have gradients and suit torch.compile and CUDA graphs.

Each takes the arguments of its namesake in torch.nn.functional, and some take more, to fuse.
"""

from ._attention import scaled_dot_product_attention
from ._channel_norm import batch_norm, group_norm
from ._convolution import convolution
from ._layer_norm import layer_norm, rms_norm
from ._linear import linear

__all__ = [
    "batch_norm",
    "convolution",
    "group_norm",
    "layer_norm",
    "linear",
    "rms_norm",
    "scaled_dot_product_attention",
]
