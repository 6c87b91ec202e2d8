"""The memory-bound problems, in bf16: each one's text form, its data, and PyTorch's way."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, field, replace

import torch
from torch.nn import functional

Tensors = dict[str, torch.Tensor]  # by the names of Brazen's slots; others are for the peer alone
Peer = Callable[[Tensors], Tensors]
aten = torch.ops.aten

_EPSILON = 0.0625  # the text form's default for the norms
_GROUPS = 32


@dataclass(frozen=True)
class Problem:
    name: str
    text: str
    inputs: Callable[[], Tensors]  # random, on the default device
    peer: Peer  # gives the outputs, in the layouts that the text has
    group: str = "memory"
    rivals: Mapping[str, Peer] = field(default_factory=dict)  # other ways to the same result


def _random(*dims: int, channels_last: bool = False) -> torch.Tensor:
    if channels_last:
        return _random(dims[0], *dims[2:], dims[1]).movedim(-1, 1)
    return torch.randn(*dims, dtype=torch.bfloat16)


def _statistics(src: torch.Tensor, dims: tuple[int, ...]) -> Tensors:
    variance, mean = torch.var_mean(src.float(), dims, correction=0)
    return {"mean": mean, "variance": variance, "rstd": (variance + _EPSILON).rsqrt()}


def _gradients(values: tuple[torch.Tensor, ...]) -> Tensors:
    return dict(zip(("diff_src", "diff_scale", "diff_shift"), values, strict=False))


def softmax(m: int, n: int) -> Problem:
    return Problem(
        f"softmax {m}x{n}",
        f"--softmax --sdt=bf16 --ddt=bf16 {m}x{n}",
        lambda: {"src": _random(m, n)},
        lambda t: {"dst": t["src"].softmax(1)},
    )


def softmax_backward(m: int, n: int) -> Problem:
    return Problem(
        f"softmax {m}x{n}",
        f"--softmax --dir=BWD_D --sdt=bf16 --ddt=bf16 {m}x{n}",
        lambda: {"dst": _random(m, n).softmax(1), "diff_dst": _random(m, n)},
        lambda t: {
            "diff_src": aten._softmax_backward_data(t["diff_dst"], t["dst"], 1, torch.bfloat16)
        },
    )


def layer_norm(m: int, n: int) -> Problem:
    return Problem(
        f"layer norm {m}x{n}",
        f"--lnorm --dir=FWD_I --dt=bf16 --ss_dt=bf16 --flags=CH {m}x{n}",
        lambda: {"src": _random(m, n), "scale": _random(n), "shift": _random(n)},
        lambda t: {"dst": functional.layer_norm(t["src"], [n], t["scale"], t["shift"], _EPSILON)},
    )


def layer_norm_backward(m: int, n: int) -> Problem:
    def inputs() -> Tensors:
        src = _random(m, n)
        return {"src": src, "diff_dst": _random(m, n), "scale": _random(n)} | _statistics(src, (1,))

    def peer(t: Tensors) -> Tensors:
        saved = t["mean"][:, None], t["rstd"][:, None], t["scale"], t["scale"]
        return _gradients(
            aten.native_layer_norm_backward(t["diff_dst"], t["src"], [n], *saved, [True] * 3)
        )

    text = f"--lnorm --dir=BWD_DW --dt=bf16 --ss_dt=bf16 --flags=CH {m}x{n}"
    return Problem(f"layer norm {m}x{n}", text, inputs, peer)


def rms_norm(m: int, n: int) -> Problem:
    return Problem(
        f"RMS norm {m}x{n}",
        f"--lnorm --dir=FWD_I --dt=bf16 --ss_dt=bf16 --flags=CM {m}x{n}",
        lambda: {"src": _random(m, n), "scale": _random(n)},
        lambda t: {"dst": functional.rms_norm(t["src"], [n], t["scale"], _EPSILON)},
    )


def rms_norm_backward(m: int, n: int) -> Problem:
    def inputs() -> Tensors:
        src = _random(m, n)
        variance = src.float().square().mean(1)
        saved = {"variance": variance, "rstd": (variance + _EPSILON).rsqrt()}
        return {"src": src, "diff_dst": _random(m, n), "scale": _random(n)} | saved

    def peer(t: Tensors) -> Tensors:
        saved = t["rstd"][:, None], t["scale"]
        return _gradients(
            aten._fused_rms_norm_backward(t["diff_dst"], t["src"], [n], *saved, [True] * 2)
        )

    text = f"--lnorm --dir=BWD_DW --dt=bf16 --ss_dt=bf16 --flags=CM {m}x{n}"
    return Problem(f"RMS norm {m}x{n}", text, inputs, peer)


def group_norm_swish(n: int, c: int, side: int) -> Problem:
    def peer(t: Tensors) -> Tensors:
        normal = functional.group_norm(t["src"], _GROUPS, t["scale"], t["shift"], _EPSILON)
        return {"dst": functional.silu(normal).contiguous(memory_format=torch.channels_last)}

    return Problem(
        f"group norm + swish {n}x{c}x{side}x{side} nhwc",
        "--gnorm --dir=FWD_I --dt=bf16 --ss_dt=bf16 --tag=axb --flags=CH --attr-post-ops=swish:1 "
        f"g{_GROUPS}mb{n}ic{c}ih{side}iw{side}",
        lambda: {
            "src": _random(n, c, side, side, channels_last=True),
            "scale": _random(c),
            "shift": _random(c),
        },
        peer,
    )


def group_norm_backward(n: int, c: int, side: int) -> Problem:
    def inputs() -> Tensors:
        src, diff_dst = _random(n, c, side, side), _random(n, c, side, side)
        saved = _statistics(src.view(n, _GROUPS, -1), (2,))
        narrow = {f"bf16 {name}": saved[name].bfloat16() for name in ("mean", "rstd")}
        return {"src": src, "diff_dst": diff_dst, "scale": _random(c)} | saved | narrow

    def peer(t: Tensors) -> Tensors:
        saved = t["bf16 mean"], t["bf16 rstd"], t["scale"]
        sizes = n, c, side * side, _GROUPS
        return _gradients(
            aten.native_group_norm_backward(t["diff_dst"], t["src"], *saved, *sizes, [True] * 3)
        )

    sizes = f"g{_GROUPS}mb{n}ic{c}ih{side}iw{side}"
    text = f"--gnorm --dir=BWD_DW --dt=bf16 --ss_dt=bf16 --flags=CH {sizes}"
    return Problem(f"group norm {n}x{c}x{side}x{side} nchw", text, inputs, peer)


def batch_norm_backward(n: int, c: int, side: int) -> Problem:
    def inputs() -> Tensors:
        src, diff_dst = (_random(n, c, side, side, channels_last=True) for _ in range(2))
        saved = _statistics(src, (0, 2, 3))
        return {"src": src, "diff_dst": diff_dst, "scale": _random(c).float()} | saved

    def peer(t: Tensors) -> Tensors:
        saved = t["scale"], None, None, t["mean"], t["rstd"]
        return _gradients(
            aten.native_batch_norm_backward(
                t["diff_dst"], t["src"], *saved, True, _EPSILON, [True] * 3
            )
        )

    text = f"--bnorm --dir=BWD_DW --dt=bf16 --tag=axb --flags=CH mb{n}ic{c}ih{side}iw{side}"
    return Problem(f"batch norm {n}x{c}x{side}x{side} nhwc", text, inputs, peer)


def max_pool(n: int, c: int, side: int) -> Problem:
    return Problem(
        f"max pool 3x3/2 {n}x{c}x{side}x{side} nhwc",
        f"--pool --dir=FWD_I --dt=bf16 --tag=axb mb{n}ic{c}ih{side}oh{side // 2}kh3sh2ph1",
        lambda: {"src": _random(n, c, side, side, channels_last=True)},
        lambda t: {"dst": functional.max_pool2d(t["src"], 3, 2, 1)},
    )


def to_channels_last(n: int, c: int, side: int) -> Problem:
    return Problem(
        f"reorder nchw to nhwc {n}x{c}x{side}x{side}",
        f"--reorder --sdt=bf16 --ddt=bf16 --stag=abx --dtag=axb {n}x{c}x{side}x{side}",
        lambda: {"src": _random(n, c, side, side)},
        lambda t: {"dst": t["src"].contiguous(memory_format=torch.channels_last)},
    )


def sum_over_rows(m: int, n: int) -> Problem:
    return Problem(
        f"sum over rows {m}x{n}",
        f"--reduction --sdt=bf16 --ddt=bf16 --alg=sum {m}x{n}:1x{n}",
        lambda: {"src": _random(m, n)},
        lambda t: {"dst": t["src"].sum(0, keepdim=True)},
    )


def _in_group(group: str, *problems: Problem) -> list[Problem]:
    return [replace(problem, group=group) for problem in problems]


ROWS = (
    softmax(16384, 4096),
    softmax(1024, 128256),
    layer_norm(16384, 4096),
    rms_norm(16384, 4096),
    group_norm_swish(16, 320, 64),
    max_pool(128, 64, 112),
    to_channels_last(128, 256, 56),
    sum_over_rows(16384, 4096),
    *_in_group(
        "memory backward",
        softmax_backward(16384, 4096),
        layer_norm_backward(16384, 4096),
        rms_norm_backward(16384, 4096),
        group_norm_backward(16, 320, 64),
        batch_norm_backward(128, 256, 56),
    ),
    *_in_group(
        "memory odd",
        softmax(16384, 4097),
        layer_norm(16384, 4097),
        sum_over_rows(16384, 4097),
        max_pool(256, 3, 224),
        to_channels_last(256, 3, 224),
    ),
)
