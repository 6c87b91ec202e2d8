"""Scaled dot-product attention, on [batch, heads, length, size] in any layout."""

from typing import Literal

from . import _structs
from ._names import choice
from ._plans import primitive
from ._post_ops import PostOps
from ._requests import request
from ._tensors import A, Array, Input, output, tensor, written

Causal = Literal["top_left", "bottom_right"] | None


def _causal(causal: Causal) -> int:
    return 0 if causal is None else choice("causal", causal, {"top_left": 1, "bottom_right": 2})


@primitive
def attention(
    query: Input[A],
    key: Input[Array],
    value: Input[Array],
    *,
    mask: Array | None = None,
    causal: Causal = None,
    scale: float | None = None,
    window: int | None = None,
    soft_cap: float | None = None,
    query_lengths: Array | None = None,
    key_lengths: Array | None = None,
    page_table: Array | None = None,
    dropout: Array | float | None = None,
    dropout_seed: Array | int | None = None,
    dropout_offset: Array | int | None = None,
    log_sum_exp: Array | None = None,
    post_ops: PostOps = (),
    dtype: object = None,
    out: Input[A] | None = None,
) -> A:
    """post_ops(dropout(softmax(cap(scale query key^T) + mask)) value).

    The key heads divide the query's. A boolean mask hides a key where it is false. `causal` aligns
    the first query with the first key, or the last with the last, as decoding needs. Lengths and
    pages are int32. It fills the float32 `log_sum_exp`, [batch, heads, queries], for backward.
    """
    q, v = tensor("query", query, 4), tensor("value", value, 4)
    return request(
        _structs.ATTENTION,
        query=q,
        key=tensor("key", key),
        value=v,
        dst=output(out, q, (*q.shape[:-1], v.shape[-1]), dtype),
        mask=mask,
        log_sum_exp=written("log_sum_exp", log_sum_exp),
        query_lengths=query_lengths,
        key_lengths=key_lengths,
        page_table=page_table,
        dropout=dropout,
        dropout_seed=dropout_seed,
        dropout_offset=dropout_offset,
        post_ops=post_ops,
        scale=None if scale is None else [scale],
        window=window,
        causal=_causal(causal),
        soft_cap=soft_cap,
    )


@primitive
def attention_backward(
    diff_dst: A,
    query: Array,
    key: Array,
    value: Array,
    dst: Array,
    log_sum_exp: Array,
    *,
    mask: Array | None = None,
    causal: Causal = None,
    scale: float | None = None,
    window: int | None = None,
    soft_cap: float | None = None,
    query_lengths: Array | None = None,
    key_lengths: Array | None = None,
    dropout: Array | float | None = None,
    dropout_seed: Array | int | None = None,
    dropout_offset: Array | int | None = None,
    out: tuple[A, A, A] | None = None,
) -> tuple[A, A, A]:
    """The gradients of query, key and value, from the forward pass's arguments and results."""
    q, k, v = tensor("query", query), tensor("key", key), tensor("value", value)
    if out is not None and (not isinstance(out, tuple) or len(out) != 3):
        raise TypeError("out must be three arrays")
    diff_query, diff_key, diff_value = map(output, out or (None,) * 3, (q, k, v))
    return request(
        _structs.ATTENTION,
        returns="diff_query diff_key diff_value",
        diff_dst=tensor("diff_dst", diff_dst),
        query=q,
        key=k,
        value=v,
        dst=tensor("dst", dst),
        log_sum_exp=log_sum_exp,
        diff_query=diff_query,
        diff_key=diff_key,
        diff_value=diff_value,
        mask=mask,
        query_lengths=query_lengths,
        key_lengths=key_lengths,
        dropout=dropout,
        dropout_seed=dropout_seed,
        dropout_offset=dropout_offset,
        scale=None if scale is None else [scale],
        window=window,
        causal=_causal(causal),
        soft_cap=soft_cap,
    )
