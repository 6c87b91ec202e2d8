"""Convolution, with its bias, a residual and an activation fused in."""

from collections.abc import Sequence
from typing import Any

import torch
from torch import Tensor

import brazen

from .._names import Math
from . import _support
from ._support import Activation, autocast, laid_out_like


def _settings(window: list[int], groups: int, math: str) -> dict[str, Any]:
    """`window` holds the stride, the padding and the dilation of each dim in turn."""
    steps = {"stride": window[0::3], "padding": window[1::3], "dilation": window[2::3]}
    return {**steps, "groups": groups, "math": math}


def _results(
    x: Tensor, weight: Tensor, bias: Any, residual: Any, window: list[int], *options: Any
) -> tuple[Tensor, Tensor]:
    shape = _shape(x, weight, window)
    return laid_out_like(x, shape), laid_out_like(x, shape) if options[-1] else x.new_empty(0)


def _shape(x: Tensor, weight: Tensor, window: list[int]) -> list[int]:
    shape = [x.shape[0], weight.shape[0]]
    for dim in range(2, x.ndim):
        stride, padding, dilation = window[3 * dim - 6 : 3 * dim - 3]
        shape.append(
            (x.shape[dim] + 2 * padding - dilation * (weight.shape[dim] - 1) - 1) // stride + 1
        )
    return shape


@torch.library.custom_op("brazen::convolution", mutates_args=())
def _convolution(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    residual: Tensor | None,
    window: list[int],
    groups: int,
    math: str,
    activation: str | None,
    keeps: bool,
) -> tuple[Tensor, Tensor]:
    y, kept = _results(x, weight, bias, residual, window, keeps)
    post_ops = _support.epilogue(residual, kept if keeps else None, activation)
    settings = _settings(window, groups, math)
    return brazen.convolution(x, weight, bias=bias, post_ops=post_ops, out=y, **settings), kept


@torch.library.custom_op("brazen::convolution_backward_data", mutates_args=())
def _backward_data(
    grad: Tensor, x: Tensor, weight: Tensor, window: list[int], groups: int, math: str
) -> Tensor:
    settings = _settings(window, groups, math)
    out = torch.empty_like(x)
    return brazen.convolution_backward_data(grad, weight, x.shape, out=out, **settings)


def _weight_results(
    grad: Tensor, x: Tensor, weight: Tensor, bias: Tensor | None, *_: Any
) -> tuple[Tensor, Tensor]:
    return torch.empty_like(weight), _support.like(bias, weight)


@torch.library.custom_op("brazen::convolution_backward_weights", mutates_args=())
def _backward_weights(
    grad: Tensor,
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    window: list[int],
    groups: int,
    math: str,
) -> tuple[Tensor, Tensor]:
    d_weight, d_bias = _weight_results(grad, x, weight, bias)
    settings = _settings(window, groups, math)
    settings["diff_bias"] = None if bias is None else d_bias
    brazen.convolution_backward_weights(grad, x, weight.shape, out=d_weight, **settings)
    return d_weight, d_bias


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    x, weight, bias, _, *ctx.settings, ctx.activation, _ = inputs
    ctx.save_for_backward(x, weight, bias, _support.activation_input(ctx.activation, output))
    ctx.set_materialize_grads(False)


def _backward(ctx: Any, grad: Tensor | None, _: None) -> tuple[Tensor | None, ...]:
    if grad is None:
        return (None,) * 9
    x, weight, bias, activation_input = ctx.saved_tensors
    grad = _support.through_activation(grad, activation_input, ctx.activation)
    needs, d_weight, d_bias = ctx.needs_input_grad, None, None
    if needs[1] or needs[2]:
        d_weight, d_bias = _backward_weights(grad, x, weight, bias, *ctx.settings)
    return (
        _backward_data(grad, x, weight, *ctx.settings) if needs[0] else None,
        d_weight if needs[1] else None,
        d_bias if needs[2] else None,
        grad if needs[3] else None,
        *(None,) * 5,
    )


_convolution.register_fake(_results)
_convolution.register_autograd(_backward, setup_context=_save)
_backward_data.register_fake(lambda grad, x, *_: torch.empty_like(x))
_backward_weights.register_fake(_weight_results)


def _per_dim(name: str, value: int | Sequence[int], rank: int, least: int) -> list[int]:
    values = list(value) if isinstance(value, tuple | list) else [value] * rank
    if len(values) != rank or not all(isinstance(each, int) and each >= least for each in values):
        raise brazen.InvalidError(
            f"{name} is {value!r}; expected 1 or {rank} integers from {least}"
        )
    return values  # type: ignore[return-value]


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] = 0,
    dilation: int | Sequence[int] = 1,
    groups: int = 1,
    *,
    residual: Tensor | None = None,
    activation: Activation | None = None,
    math: Math = "strict",
) -> Tensor:
    """activation(conv(input, weight) + bias + residual): conv1d, conv2d or conv3d."""
    shapes = f"input has {input.ndim} dims, and weight {weight.ndim}"
    if input.ndim != weight.ndim or not 3 <= input.ndim <= 5:
        raise brazen.InvalidError(f"{shapes}; both need the same 3 to 5, the batch included")
    rank = input.ndim - 2
    steps = zip(
        _per_dim("stride", stride, rank, 1),
        _per_dim("padding", padding, rank, 0),
        _per_dim("dilation", dilation, rank, 1),
        strict=True,
    )
    window = [value for dim in steps for value in dim]
    shape = _shape(input, weight, window)
    if any(size < 1 for size in shape[2:]):
        raise brazen.InvalidError(
            f"a kernel of {tuple(weight.shape[2:])} does not fit in input, {tuple(input.shape)}"
        )
    if residual is not None:
        residual = residual.expand(shape)
    keeps = _support.keeps_preactivation(activation, input, weight, bias, residual)
    tensors = autocast(input), autocast(weight), bias, residual
    result: Tensor = _convolution(*tensors, window, groups, math, activation, keeps)[0]
    return result
