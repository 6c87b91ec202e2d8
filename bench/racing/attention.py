"""Attention as rows of a race, in bf16: its data, and cuDNN's way as PyTorch calls it.

On the CPU the peer is PyTorch's own kernel, so that the rows can be tried without a GPU.
"""

from typing import Any, NamedTuple

import torch
from torch.nn import attention, functional

from racing import layers
from racing.memory_rows import Problem, Tensors

aten = torch.ops.aten
SLOTS = {
    "query": 40,
    "key": 41,
    "value": 42,
    "attention_mask": 43,
    "log_sum_exp": 44,
    "key_lengths": 46,
    "page_table": 47,
}
_INPUTS = ("query", "key", "value")


class Shape(NamedTuple):
    batch: int
    heads: int
    key_heads: int
    queries: int
    keys: int
    size: int
    causal: bool = False

    def __str__(self) -> str:
        sizes = f"{self.batch}, {self.heads}/{self.key_heads}, {self.queries}x{self.keys}"
        return f"{sizes}, {self.size}{', causal' * self.causal}"

    def text(self, options: str) -> str:
        mask = "causal_top_left" if self.causal else "none"
        query, outer = f"{self.batch}x{self.heads}x{self.queries}", f"{self.batch}x{self.key_heads}"
        key, value = f"{outer}x{self.size}x{self.keys}", f"{outer}x{self.keys}x{self.size}"
        return f"--sdpa --dt=bf16 --mask={mask} {options} {query}x{self.size}:{key}:{value}"

    def inputs(self) -> Tensors:
        keys = self.batch, self.key_heads, self.keys, self.size
        dims = (self.batch, self.heads, self.queries, self.size), keys, keys
        return {n: torch.randn(d, dtype=torch.bfloat16) for n, d in zip(_INPUTS, dims, strict=True)}


def _attend(shape: Shape, query: torch.Tensor, *rest: torch.Tensor) -> Tensors:
    """After the query come key, value, and perhaps a mask."""
    backends = attention.SDPBackend
    with attention.sdpa_kernel(
        backends.CUDNN_ATTENTION if query.is_cuda else backends.FLASH_ATTENTION
    ):
        dst = functional.scaled_dot_product_attention(
            query, *rest, is_causal=shape.causal, enable_gqa=shape.heads != shape.key_heads
        )
    return {"dst": dst.contiguous()}


def forward(shape: Shape) -> Problem:
    return Problem(
        str(shape),
        shape.text("--ktag=abdc"),
        shape.inputs,
        lambda t: _attend(shape, *(t[name] for name in _INPUTS)),
        "attention",
    )


def listed(problem: str) -> Problem:
    (batch, heads, queries, size), (_, key_heads, _, keys), _ = layers.dims(problem)
    return forward(Shape(batch, heads, key_heads, queries, keys, size))


def masked(shape: Shape) -> Problem:
    """All sequences and heads add one matrix to their scores."""

    def inputs() -> Tensors:
        mask = torch.randn(1, 1, shape.queries, shape.keys, dtype=torch.bfloat16)
        return shape.inputs() | {"attention_mask": mask}

    return Problem(
        f"{shape}, with a mask",
        shape.text("--ktag=abdc --mask=buffer_2d --mdt=bf16"),
        inputs,
        lambda t: _attend(shape, *(t[name] for name in (*_INPUTS, "attention_mask"))),
        "attention_masked",
    )


def paged(shape: Shape, page_size: int) -> Problem:
    """Pages are shuffled, and hold [slot, head, size]. The peer has contiguous keys and values."""
    pages = shape.batch * shape.keys // page_size

    def inputs() -> Tensors:
        t = shape.inputs()
        places = torch.randperm(pages)
        for name in ("key", "value"):
            t[f"whole_{name}"] = t[name]
            in_order = t[name].transpose(1, 2).reshape(pages, page_size, shape.key_heads, -1)
            t[name] = in_order[places.argsort()].contiguous()
        t["page_table"] = places.int().view(shape.batch, -1)
        t["key_lengths"] = torch.full((shape.batch,), shape.keys, dtype=torch.int32)
        return t

    return Problem(
        f"{shape}, pages of {page_size}",
        shape.text(f"--ktag=adbc --vtag=acbd --key-lengths=full --pages={page_size}:{pages}"),
        inputs,
        lambda t: _attend(shape, t["query"], t["whole_key"], t["whole_value"]),
        "attention_paged",
    )


def backward(shape: Shape) -> Problem:
    saved: dict[int, tuple[Any, ...]] = {}  # the peer's forward results, for each set of inputs

    def inputs() -> Tensors:
        t = shape.inputs()
        operands = [t[name] for name in _INPUTS]
        if t["query"].is_cuda:
            kept = aten._scaled_dot_product_cudnn_attention(
                *operands, None, True, 0.0, shape.causal
            )
        else:
            kept = aten._scaled_dot_product_flash_attention_for_cpu(*operands, 0.0, shape.causal)
        saved[t["query"].data_ptr()] = kept
        t["dst"], t["log_sum_exp"] = kept[0].contiguous(), kept[1].contiguous()
        t["diff_dst"] = torch.randn_like(t["dst"])
        return t

    def peer(t: Tensors) -> Tensors:
        dst, log_sum_exp, *rest = saved[t["query"].data_ptr()]
        operands = t["diff_dst"], *(t[name] for name in _INPUTS), dst, log_sum_exp
        if dst.is_cuda:
            sequences, seed, offset = rest[:4], rest[4], rest[5]
            gradients = aten._scaled_dot_product_cudnn_attention_backward(
                *operands, seed, offset, None, *sequences, 0.0, shape.causal
            )
        else:
            gradients = aten._scaled_dot_product_flash_attention_for_cpu_backward(
                *operands, 0.0, shape.causal
            )
        return {f"diff_{n}": x.contiguous() for n, x in zip(_INPUTS, gradients, strict=True)}

    text = shape.text("--dir=BWD_D --ktag=abdc")
    return Problem(str(shape), text, inputs, peer, "attention_backward")


_DECODE = Shape(16, 32, 8, 1, 8192, 128)

ROWS = (
    forward(Shape(4, 32, 32, 4096, 4096, 128)),
    forward(Shape(4, 32, 8, 4096, 4096, 128, causal=True)),
    forward(Shape(32, 16, 16, 384, 384, 64)),
    forward(_DECODE),
    paged(_DECODE, 16),
    paged(_DECODE, 256),
    backward(Shape(4, 32, 32, 4096, 4096, 128, causal=True)),
    masked(Shape(4, 32, 32, 4096, 4096, 128)),
    masked(Shape(32, 16, 16, 384, 384, 64)),
)
