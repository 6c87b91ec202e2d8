"""A linear layer, with its bias, a residual and an activation fused in."""

from typing import Any

import torch
from torch import Tensor

import brazen

from .._names import Math
from . import _support
from ._support import Activation, autocast


def _results(x: Tensor, weight: Tensor, *options: Any) -> tuple[Tensor, Tensor]:
    shape = (x.shape[0], weight.shape[0])
    return x.new_empty(shape), x.new_empty(shape if options[-1] else 0)


@torch.library.custom_op("brazen::linear", mutates_args=())
def _linear(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    activation: str | None,
    math: str,
    keeps: bool,
) -> tuple[Tensor, Tensor]:
    y, kept = _results(x, weight, keeps)
    post_ops = _support.epilogue(residual, kept if keeps else None, activation)
    options: dict[str, Any] = {"math": math, "post_ops": post_ops}
    return brazen.matmul(x, weight.t(), bias=bias, out=y, **options), kept


@torch.library.custom_op("brazen::sum_rows", mutates_args=())
def _sum_rows(x: Tensor) -> Tensor:
    total = x.new_empty(x.shape[1])
    if x.dtype == torch.float64:  # which a reduction does not take
        brazen.matmul(x.new_ones(1, len(x)), x, out=total[None])
    else:
        brazen.reduction(x, "sum", 0, out=total[None])
    return total


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    x, weight, _, _, ctx.activation, ctx.math, _ = inputs
    ctx.save_for_backward(x, weight, _support.activation_input(ctx.activation, output))
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, grad: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
    if grad is None:
        return (None,) * 7
    x, weight, activation_input = ctx.saved_tensors
    grad = _support.through_activation(grad, activation_input, ctx.activation)
    needs, plain = ctx.needs_input_grad, (None, None, None, ctx.math, False)
    return (
        _linear(grad, weight.t(), *plain)[0] if needs[0] else None,
        _linear(grad.t(), x.t(), *plain)[0] if needs[1] else None,
        _sum_rows(grad) if needs[2] else None,
        grad if needs[3] else None,
        *(None,) * 3,
    )


_linear.register_fake(_results)
_linear.register_autograd(_backward, setup_context=_save)
_sum_rows.register_fake(lambda x: x.new_empty(x.shape[1]))


def linear(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    *,
    residual: Tensor | None = None,
    activation: Activation | None = None,
    math: Math = "strict",
) -> Tensor:
    """activation(input @ weight.T + bias + residual), in one kernel."""
    if weight.ndim != 2 or input.ndim == 0 or input.shape[-1] != weight.shape[1]:
        raise brazen.InvalidError(
            f"input has the shape {tuple(input.shape)}, and weight {tuple(weight.shape)}; "
            "expected [..., K] and [N, K]"
        )
    shape = (*input.shape[:-1], weight.shape[0])
    rows = input[None].flatten(0, -2)
    if bias is not None:
        bias = bias.expand(shape[-1])
    if residual is not None:
        residual = residual.expand(shape).reshape(rows.shape[0], shape[-1])
    keeps = _support.keeps_preactivation(activation, input, weight, bias, residual)
    y, _ = _linear(autocast(rows), autocast(weight), bias, residual, activation, math, keeps)
    result: Tensor = y.view(shape)
    return result
