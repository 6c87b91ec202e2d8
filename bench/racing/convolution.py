"""Convolutions as rows of a race: their data, and cuDNN's ways as PyTorch calls them."""

import ctypes as ct
import math
from collections.abc import Callable, Sequence

import torch
from torch.nn import functional

from racing import brazen, layers
from racing.memory_rows import Peer, Problem, Tensors

torch.backends.cudnn.benchmark = True  # cuDNN times its kernels, and keeps the fastest

_ACTIVATIONS: dict[str, Callable[[torch.Tensor], torch.Tensor]] = {
    "conv": lambda x: x,
    "conv_relu": torch.relu_,
    "conv_swish": lambda x: functional.silu(x, inplace=True),
    "conv_gelu": functional.gelu,
}


class _Desc(ct.Structure):
    _fields_ = (
        ("size", ct.c_uint32),
        ("kind", ct.c_uint32),
        *((name, ct.POINTER(brazen.Tensor)) for name in ("src", "weights", "bias", "dst")),
        ("gradients", ct.c_void_p * 4),
        ("post_ops", ct.c_void_p * 2),
        *((name, ct.c_int64 * 3) for name in ("kernel", "strides", "dilations", "before", "after")),
        ("groups", ct.c_uint32),
    )


def _random(dims: Sequence[int], terms: int = 1) -> torch.Tensor:
    """Channels-last, and scaled so that a sum of so many products stays near 1."""
    values = torch.randn(dims[0], *dims[2:], dims[1], dtype=torch.float16)
    return values.div_(terms**0.5).movedim(-1, 1)


class _Layer:
    def __init__(self, text_form: brazen.TextForm, problem: str) -> None:
        desc = _Desc.from_address(text_form.describe(layers.text("conv", problem)))
        self.src, self.weights, self.dst = (
            tensor.contents.dims[: tensor.contents.rank]
            for tensor in (desc.src, desc.weights, desc.dst)
        )
        rank = len(self.src) - 2
        self.strides, self.dilations = desc.strides[:rank], desc.dilations[:rank]
        self.pads, self.groups = desc.before[:rank], desc.groups
        # PyTorch pads both ends alike. Any more at the end is added beforehand, free of charge.
        self.surplus: list[int] = []
        for i in reversed(range(rank)):
            lacks = desc.after[i] - desc.before[i]
            self.surplus += [0, 0 if -desc.strides[i] < lacks <= 0 else lacks]

    def inputs(self, group: str) -> Tensors:
        src = _random(self.src)
        t = {"src": src, "weights": _random(self.weights, math.prod(self.weights[1:]))}
        t["padded"] = functional.pad(src, self.surplus) if any(self.surplus) else src
        t["filter"] = t["weights"]
        if group in ("conv_data", "conv_weights"):
            t["diff_dst"] = _random(self.dst, self.dst[0] * math.prod(self.dst[2:]))
            del t["src" if group == "conv_data" else "weights"]
        elif group != "conv":
            t["bias"] = torch.randn(self.dst[1], dtype=torch.float16)
        if group == "conv_residual":
            t["residual"] = _random(self.dst)
        return t

    def _window(self) -> tuple[object, ...]:
        return self.strides, self.pads, self.dilations

    def _general(self) -> tuple[object, ...]:
        return *self._window(), False, [0] * len(self.pads), self.groups

    def forward(self, t: Tensors) -> torch.Tensor:
        return torch.convolution(t["padded"], t["filter"], t.get("bias"), *self._general())

    def fused(self, t: Tensors) -> Tensors:
        rest = t["bias"], *self._window(), self.groups
        if "residual" in t:
            operands = t["padded"], t["filter"], t["residual"], 1.0
            return {"dst": torch.cudnn_convolution_add_relu(*operands, *rest)}
        return {"dst": torch.cudnn_convolution_relu(t["padded"], t["filter"], *rest)}

    def backward(self, t: Tensors) -> Tensors:
        of_src = "src" not in t
        operands = t["diff_dst"], t["padded"], t["filter"], None
        wanted = of_src, not of_src, False
        src, weights, _ = torch.ops.aten.convolution_backward(*operands, *self._general(), wanted)
        if not of_src:
            return {"diff_weights": weights}
        if any(self.surplus):
            src = functional.pad(src, [-pad for pad in self.surplus])
        return {"diff_src": src}


def _row(text_form: brazen.TextForm, group: str, problem: str) -> Problem:
    layer = _Layer(text_form, problem)

    def compute(t: Tensors) -> Tensors:
        if "diff_dst" in t:
            return layer.backward(t)
        if "residual" in t:
            return {"dst": layer.forward(t).add_(t["residual"]).relu_()}
        return {"dst": _ACTIVATIONS[group](layer.forward(t))}

    def eager(t: Tensors) -> Tensors:  # it copies only where PyTorch chose another layout
        return {k: x.movedim(1, -1).contiguous().movedim(-1, 1) for k, x in compute(t).items()}

    rivals: dict[str, Peer] = {}
    if group in ("conv_relu", "conv_residual"):
        rivals["fused"] = layer.fused
    if group != "conv" and "FWD" in layers.GROUPS[group][0] and layer.groups > 1:
        # cuDNN fuses groups slowly, so the convolution alone is the time to beat.
        rivals["plain"] = lambda t: {"dst": layer.forward({k: t[k] for k in ("padded", "filter")})}
    text = layers.text(group, problem)
    return Problem(problem, text, lambda: layer.inputs(group), eager, group, rivals)


def rows(text_form: brazen.TextForm, group: str, problems: Sequence[str] | None) -> list[Problem]:
    """`problems` replace the group's own."""
    return [_row(text_form, group, problem) for problem in problems or layers.GROUPS[group][1]]
