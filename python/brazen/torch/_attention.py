"""Scaled dot-product attention."""

from typing import Any

import torch
from torch import Tensor

import brazen

from ._support import autocast


def _settings(
    mask: Tensor | None,
    seed: Tensor | None,
    dropout: float,
    is_causal: bool,
    scale: float | None,
    window: int | None,
    soft_cap: float | None,
) -> dict[str, Any]:
    return {
        "mask": mask,
        "dropout": None if seed is None else dropout,
        "dropout_seed": seed,
        "causal": "top_left" if is_causal else None,
        "scale": scale,
        "window": window,
        "soft_cap": soft_cap,
    }


def _results(q: Tensor, k: Tensor, v: Tensor, *_: Any) -> tuple[Tensor, Tensor]:
    # Heads lie inside tokens, so that joining them again is a view.
    shape = (*q.shape[:3], v.shape[3])
    y = torch.empty_permuted(shape, (0, 2, 1, 3), dtype=q.dtype, device=q.device)
    return y, q.new_empty(shape[:3], dtype=torch.float32)


@torch.library.custom_op("brazen::attention", mutates_args=())
def _attention(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    seed: Tensor | None,
    dropout: float,
    is_causal: bool,
    scale: float | None,
    window: int | None,
    soft_cap: float | None,
) -> tuple[Tensor, Tensor]:
    y, log_sum_exp = _results(q, k, v)
    settings = _settings(mask, seed, dropout, is_causal, scale, window, soft_cap)
    return brazen.attention(q, k, v, log_sum_exp=log_sum_exp, out=y, **settings), log_sum_exp


def _gradients(q: Tensor, k: Tensor, v: Tensor, *_: Any) -> tuple[Tensor, Tensor, Tensor]:
    return torch.empty_like(q), torch.empty_like(k), torch.empty_like(v)


@torch.library.custom_op("brazen::attention_backward", mutates_args=())
def _attention_backward(
    q: Tensor,
    k: Tensor,
    v: Tensor,
    mask: Tensor | None,
    seed: Tensor | None,
    y: Tensor,
    log_sum_exp: Tensor,
    grad: Tensor,
    dropout: float,
    is_causal: bool,
    scale: float | None,
    window: int | None,
    soft_cap: float | None,
) -> tuple[Tensor, Tensor, Tensor]:
    settings = _settings(mask, seed, dropout, is_causal, scale, window, soft_cap)
    out = _gradients(q, k, v)
    return brazen.attention_backward(grad, q, k, v, y, log_sum_exp, out=out, **settings)


def _save(ctx: Any, inputs: tuple[Any, ...], output: tuple[Tensor, Tensor]) -> None:
    ctx.save_for_backward(*inputs[:5], *output)
    ctx.mark_non_differentiable(output[1])
    ctx.settings = inputs[5:]


def _backward(ctx: Any, grad: Tensor, _: Tensor) -> tuple[Tensor | None, ...]:
    return *_attention_backward(*ctx.saved_tensors, grad, *ctx.settings), *(None,) * 7


_attention.register_fake(_results)
_attention.register_autograd(_backward, setup_context=_save)
_attention_backward.register_fake(_gradients)


def scaled_dot_product_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = True,
    window: int | None = None,
    soft_cap: float | None = None,
) -> Tensor:
    """As in torch.nn.functional, on [batch, heads, length, size].

    A query sees only keys less than `window` from its own. Scores become c tanh(score / c) with a
    `soft_cap` c. Fewer key heads are always taken, whatever `enable_gqa` says.
    """
    for name, tensor in ("query", query), ("key", key), ("value", value):
        if tensor.ndim != 4:
            raise brazen.InvalidError(
                f"{name} has the shape {tuple(tensor.shape)}; expected [batch, heads, length, size]"
            )
    if not 0 <= dropout_p <= 1:
        raise brazen.InvalidError(f"dropout_p is {dropout_p}; expected 0 to 1")
    if attn_mask is not None and attn_mask.requires_grad and torch.is_grad_enabled():
        raise brazen.UnsupportedError("attention gives no gradient for attn_mask; detach it")
    # Drawn on the device, so that each replay of a graph drops other weights.
    seed = torch.randint(2**62, (1,), device=query.device) if dropout_p else None
    tensors = autocast(query), autocast(key), autocast(value), attn_mask, seed
    result: Tensor = _attention(*tensors, dropout_p, is_causal, scale, window, soft_cap)[0]
    return result
