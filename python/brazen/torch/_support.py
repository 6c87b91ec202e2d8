"""What the operators share.

An operator returns an empty tensor in place of a result that nobody needs. One function allocates
its results, and also serves torch.compile as its fake, so the two cannot disagree on strides.
"""

from typing import Any, Literal

import torch
from torch import Tensor

import brazen

Activation = Literal["relu", "gelu_erf", "gelu_tanh", "swish", "tanh", "logistic", "mish", "elu"]


def like(tensor: Tensor | None, other: Tensor) -> Tensor:
    """Room for the gradient of an optional tensor."""
    return other.new_empty(0) if tensor is None else torch.empty_like(tensor)


def laid_out_like(image: Tensor, shape: list[int]) -> Tensor:
    """A new tensor, which is channels-last if the image is."""
    if image.ndim > 2 and image.shape[1] > 1 and image.stride(1) == 1 and image.stride(-1) > 1:
        return torch.empty_permuted(
            shape, (0, *range(2, len(shape)), 1), dtype=image.dtype, device=image.device
        )
    return image.new_empty(shape)


def autocast(tensor: Any) -> Any:
    """An optional input of a product, in the type that torch.autocast asks for."""
    if tensor is None or not tensor.is_floating_point() or tensor.dtype == torch.float64:
        return tensor
    device = tensor.device.type
    is_on = torch.is_autocast_enabled(device)
    return tensor.to(torch.get_autocast_dtype(device)) if is_on else tensor


def keeps_preactivation(activation: str | None, *inputs: Tensor | None) -> bool:
    """Whether backward will need it. A ReLU's result shows its slope just as well."""
    is_training = torch.is_grad_enabled() and any(t is not None and t.requires_grad for t in inputs)
    return is_training and activation not in (None, "relu")


def epilogue(residual: Tensor | None, kept: Tensor | None, activation: str | None) -> list[Any]:
    steps = [("add", residual), ("store", kept)]
    return [step for step in steps if step[1] is not None] + ([activation] if activation else [])


@torch.library.custom_op("brazen::activation_backward", mutates_args=())
def _activation_backward(grad: Tensor, src: Tensor, activation: str) -> Tensor:
    function: Any = activation
    return brazen.eltwise_backward(grad, src, function, out=torch.empty_like(src))


_activation_backward.register_fake(lambda grad, src, activation: torch.empty_like(src))


def activation_input(activation: str | None, output: tuple[Tensor, Tensor]) -> Tensor | None:
    """What to save for `through_activation`."""
    return None if activation is None else output[0] if activation == "relu" else output[1]


def through_activation(grad: Tensor, saved: Tensor | None, activation: str | None) -> Tensor:
    return grad if activation is None else _activation_backward(grad, saved, activation)
