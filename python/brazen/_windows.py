"""Sliding windows, and the sizes that they give."""

from collections.abc import Sequence
from typing import NamedTuple

from ._errors import InvalidError
from ._libraries import Dims
from ._structs import MAX_SPATIAL
from ._tensors import Tensor, integer, integers

PerDim = int | Sequence[int]
Padding = int | Sequence[int | tuple[int, int]]


def _each(name: str, value: object, rank: int) -> tuple[object, ...]:
    values = value if isinstance(value, tuple) else (value,) * rank
    if len(values) != rank:
        raise InvalidError(f"{name} has {len(values)} entries, for {rank} spatial dims")
    return values


def spatial_rank(image: Tensor) -> int:
    rank = len(image.shape) - 2
    if not 1 <= rank <= MAX_SPATIAL:
        raise InvalidError(
            f"an image has the shape {image.shape}; expected batch, channels and 1 to 3 more dims"
        )
    return rank


def per_dim(name: str, value: object, image: Tensor, least: int) -> Dims:
    return integers(name, _each(name, value, spatial_rank(image)), least)


class Window(NamedTuple):
    kernel: Dims
    strides: Dims
    dilations: Dims
    pad_before: Dims
    pad_after: Dims

    @classmethod
    def over(
        cls, image: Tensor, kernel: object, stride: object, padding: object, dilation: object
    ) -> "Window":
        pads = [
            pad if isinstance(pad, tuple) and len(pad) == 2 else (pad, pad)
            for pad in _each("padding", padding, spatial_rank(image))
        ]
        return cls(
            per_dim("the kernel", kernel, image, 1),
            per_dim("stride", stride, image, 1),
            per_dim("dilation", dilation, image, 1),
            tuple(integer("padding", before) for before, _ in pads),
            tuple(integer("padding", after) for _, after in pads),
        )

    def _reach(self) -> Dims:
        """The input that one position needs."""
        return tuple(
            (taps - 1) * dilation + 1 - before - after
            for taps, _, dilation, before, after in zip(*self, strict=True)
        )

    def positions(self, image: Tensor) -> Dims:
        sizes = zip(image.shape[2:], self._reach(), self.strides, strict=True)
        counts = tuple((size - reach) // stride + 1 for size, reach, stride in sizes)
        if min(counts) < 1:
            raise InvalidError(f"a kernel of {self.kernel} does not fit in src, {image.shape}")
        return counts

    def covered(self, image: Tensor) -> Dims:
        """The size that has one position for each element of the image."""
        sizes = zip(image.shape[2:], self._reach(), self.strides, strict=True)
        return tuple((size - 1) * stride + reach for size, reach, stride in sizes)
