"""Batch and group normalisation: one operator, in which no groups means batch norm."""

from typing import Any

import torch
from torch import Tensor

import brazen

from ._layer_norm import norm_gradients


def _results(x: Tensor, *options: Any) -> tuple[Tensor, Tensor, Tensor]:
    *_, given_variance, _, groups = options
    shape = x.shape[1:2] if groups is None else (x.shape[0], groups)
    mean = x.new_empty(shape if given_variance is None else 0, dtype=torch.float32)
    return torch.empty_like(x), mean, torch.empty_like(mean)


@torch.library.custom_op("brazen::channel_norm", mutates_args=())
def _norm(
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    given_mean: Tensor | None,
    given_variance: Tensor | None,
    eps: float,
    groups: int | None,
) -> tuple[Tensor, Tensor, Tensor]:
    y, mean, variance = _results(x, given_variance, eps, groups)
    is_given = given_mean is not None
    options: dict[str, Any] = {
        "mean": given_mean if is_given else mean,
        "variance": given_variance if is_given else variance,
        "given_statistics": is_given,
    }
    if groups is None:
        brazen.batch_norm(x, weight, bias, epsilon=eps, out=y, **options)
    else:
        brazen.group_norm(x, groups, weight, bias, epsilon=eps, out=y, **options)
    return y, mean, variance


@torch.library.custom_op("brazen::channel_norm_backward", mutates_args=())
def _norm_backward(
    grad: Tensor,
    x: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    mean: Tensor,
    variance: Tensor,
    is_given: bool,
    eps: float,
    groups: int | None,
) -> tuple[Tensor, Tensor, Tensor]:
    d_x, d_weight, d_bias = norm_gradients(grad, x, weight, bias)
    options: dict[str, Any] = {
        "epsilon": eps,
        "given_statistics": is_given,
        "diff_scale": None if weight is None else d_weight,
        "diff_shift": None if bias is None else d_bias,
    }
    if groups is None:
        brazen.batch_norm_backward(grad, x, mean, variance, weight, out=d_x, **options)
    else:
        brazen.group_norm_backward(grad, x, groups, mean, variance, weight, out=d_x, **options)
    return d_x, d_weight, d_bias


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, ...]) -> None:
    is_given = inputs[3] is not None
    ctx.save_for_backward(*inputs[:3], *(inputs[3:5] if is_given else output[1:]))
    ctx.mark_non_differentiable(*output[1:])
    ctx.settings = is_given, *inputs[5:]


def _backward(ctx: Any, grad: Tensor, *_: Tensor) -> tuple[Tensor | None, ...]:
    gradients = *_norm_backward(grad, *ctx.saved_tensors, *ctx.settings), *(None,) * 4
    return tuple(
        d if need else None for d, need in zip(gradients, ctx.needs_input_grad, strict=True)
    )


_norm.register_fake(_results)
_norm.register_autograd(_backward, setup_context=_save)
_norm_backward.register_fake(norm_gradients)


def _check_rank(input: Tensor) -> None:
    if input.ndim < 2:
        raise brazen.InvalidError(f"input has the shape {tuple(input.shape)}; expected [N, C, ...]")


def group_norm(
    input: Tensor,
    num_groups: int,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    eps: float = 1e-5,
) -> Tensor:
    """As torch.nn.functional.group_norm."""
    _check_rank(input)
    result: Tensor = _norm(input, weight, bias, None, None, eps, num_groups)[0]
    return result


def batch_norm(
    input: Tensor,
    running_mean: Tensor | None,
    running_var: Tensor | None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Tensor:
    """As torch.nn.functional.batch_norm."""
    _check_rank(input)
    result: Tensor
    if not training:
        if running_mean is None or running_var is None:
            raise brazen.InvalidError("outside training, batch_norm needs the running statistics")
        given = running_mean.float(), running_var.float()
        result = _norm(input, weight, bias, *given, eps, None)[0]
        return result

    count = input[:, :1].numel()
    if count == 1:
        raise brazen.InvalidError("in training, batch_norm needs more than one value per channel")
    result, mean, variance = _norm(input, weight, bias, None, None, eps, None)
    for running, latest in (running_mean, mean), (running_var, variance * (count / (count - 1))):
        if running is not None and count:
            running.lerp_(latest.to(running.dtype), momentum)
    return result
