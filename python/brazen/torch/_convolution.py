"""Convolution, with its bias, a residual and an activation fused in."""

from collections.abc import Sequence
from typing import Any, Literal

import torch
from torch import Tensor

import brazen

from .._names import Math
from . import _support
from ._support import Activation, autocast, laid_out_like


def _settings(window: list[int], groups: int, math: str) -> dict[str, Any]:
    """`window` holds the stride, the dilation and the two paddings of each dim in turn."""
    padding = list(zip(window[2::4], window[3::4], strict=True))
    steps = {"stride": window[0::4], "dilation": window[1::4], "padding": padding}
    return {**steps, "groups": groups, "math": math}


def _results(
    x: Tensor, weight: Tensor, bias: Any, residual: Any, window: list[int], *options: Any
) -> tuple[Tensor, Tensor]:
    shape = _shape(x, weight, window)
    return laid_out_like(x, shape), laid_out_like(x, shape) if options[-1] else x.new_empty(0)


def _shape(x: Tensor, weight: Tensor, window: list[int]) -> list[int]:
    shape = [x.shape[0], weight.shape[0]]
    for dim in range(2, x.ndim):
        stride, dilation, before, after = window[4 * dim - 8 : 4 * dim - 4]
        reach = dilation * (weight.shape[dim] - 1) + 1 - before - after
        shape.append((x.shape[dim] - reach) // stride + 1)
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


def _per_dim(name: str, value: Any, rank: int, least: int) -> list[int]:
    values = list(value) if isinstance(value, tuple | list) else [value]
    if len(values) not in (1, rank) or not all(isinstance(v, int) and v >= least for v in values):
        raise brazen.InvalidError(
            f"{name} is {value!r}; expected 1 or {rank} integers from {least}"
        )
    return values * (rank // len(values))


def _window(kernel: Sequence[int], stride: object, padding: object, dilation: object) -> list[int]:
    rank, is_same, window = len(kernel), padding == "same", []
    strides, dilations = (
        _per_dim("stride", stride, rank, 1),
        _per_dim("dilation", dilation, rank, 1),
    )
    pads = _per_dim("padding", 0 if padding in ("same", "valid") else padding, rank, 0)
    if is_same and max(strides) > 1:
        raise brazen.InvalidError(f"padding is 'same', which needs a stride of 1, not {stride}")
    for dim in range(rank):
        total = dilations[dim] * (kernel[dim] - 1) if is_same else 2 * pads[dim]
        window += [strides[dim], dilations[dim], total // 2, total - total // 2]
    return window


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: int | Sequence[int] = 1,
    padding: int | Sequence[int] | Literal["same", "valid"] = 0,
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
    window = _window(weight.shape[2:], stride, padding, dilation)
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
