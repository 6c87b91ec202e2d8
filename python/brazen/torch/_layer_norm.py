"""Layer and RMS normalisation."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import brazen

from ._support import like


def _exact_type(x: Tensor) -> torch.dtype:
    return torch.float64 if x.dtype == torch.float64 else torch.float32


def _results(x: Tensor, *options: Any) -> tuple[Tensor, Tensor, Tensor]:
    rms, rows = options[-1], x.shape[:-1]
    mean = x.new_empty(0 if rms else rows, dtype=_exact_type(x))
    return torch.empty_like(x), mean, x.new_empty(rows, dtype=_exact_type(x))


@torch.library.custom_op("brazen::layer_norm", mutates_args=())
def _norm(
    x: Tensor, weight: Tensor | None, bias: Tensor | None, eps: float, rms: bool
) -> tuple[Tensor, Tensor, Tensor]:
    y, mean, variance = _results(x, rms)
    statistics: dict[str, Any] = {"mean": None if rms else mean, "variance": variance}
    brazen.layer_norm(x, weight, bias, epsilon=eps, rms=rms, out=y, **statistics)
    return y, mean, variance


def norm_gradients(
    grad: Tensor, x: Tensor, weight: Tensor | None, bias: Tensor | None, *_: Any
) -> tuple[Tensor, Tensor, Tensor]:
    return torch.empty_like(x), like(weight, x), like(bias, x)


@torch.library.custom_op("brazen::layer_norm_backward", mutates_args=())
def _norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    eps: float,
    rms: bool,
) -> tuple[Tensor, Tensor, Tensor]:
    d_x, d_weight, d_bias = norm_gradients(grad, x, weight, bias)
    brazen.layer_norm_backward(
        grad,
        x,
        None if rms else mean,
        variance,
        weight,
        epsilon=eps,
        rms=rms,
        diff_scale=None if weight is None else d_weight,
        diff_shift=None if bias is None else d_bias,
        out=d_x,
    )
    return d_x, d_weight, d_bias


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    ctx.save_for_backward(*inputs[:3], *output[1:])
    ctx.mark_non_differentiable(*output[1:])
    ctx.settings = inputs[3:]


def _backward(ctx: Any, grad: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    gradients = *_norm_backward(grad, *ctx.saved_tensors, *ctx.settings), None, None
    return tuple(
        d if need else None for d, need in zip(gradients, ctx.needs_input_grad, strict=True)
    )


_norm.register_fake(_results)
_norm.register_autograd(_backward, setup_context=_save)
_norm_backward.register_fake(norm_gradients)


def _over_last_dims(
    x: Tensor, dims: Sequence[int], weight: Tensor | None, bias: Tensor | None, *settings: Any
) -> Tensor:
    if not dims or tuple(x.shape[-len(dims) :]) != tuple(dims):
        raise brazen.InvalidError(
            f"input has the shape {tuple(x.shape)}, which does not end in {tuple(dims)}"
        )
    vectors = (None if vector is None else vector.flatten() for vector in (weight, bias))
    result: Tensor = _norm(x[None].flatten(-len(dims)), *vectors, *settings)[0].reshape(x.shape)
    return result


def layer_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """As torch.nn.functional.layer_norm."""
    return _over_last_dims(input, normalized_shape, weight, bias, eps, False)


def rms_norm(
    input: Tensor,
    normalized_shape: Sequence[int],
    weight: Tensor | None = None,
    eps: float | None = None,
) -> Tensor:
    """As torch.nn.functional.rms_norm."""
    eps = torch.finfo(_exact_type(input)).eps if eps is None else eps
    return _over_last_dims(input, normalized_shape, weight, None, eps, True)
