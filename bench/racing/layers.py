"""The convolutions that Brazen's speed is judged on: f16, with everything channels-last."""

import argparse
import re
from pathlib import Path

_LAYERS = (
    "mb128ic3ih224oc64kh7sh2ph3",
    "mb128ic64ih56oc64kh3ph1",
    "mb128ic64ih56oc256kh1",
    "mb128ic128ih28oc128kh3ph1",
    "mb128ic128ih28oc512kh1",
    "mb128ic256ih14oc256kh3ph1",
    "mb128ic256ih14oc1024kh1",
    "mb128ic512ih7oc512kh3ph1",
    "mb128g144ic144ih56oc144kh3ph1",
)
_BIASED = "--dir=FWD_I --bia-dt=f16 --attr-post-ops="

# Each group's options, and its layers.
GROUPS = {
    "conv": ("--dir=FWD_I", _LAYERS),
    "conv_relu": (_BIASED + "relu", _LAYERS),
    "conv_swish": (_BIASED + "swish:1", _LAYERS),
    "conv_gelu": (_BIASED + "gelu_erf", _LAYERS),
    "conv_residual": (_BIASED + "add:f16:per_tensor:axb+relu", _LAYERS[2:7:2]),
    "conv_data": ("--dir=BWD_D", _LAYERS[3:7:3]),
    "conv_weights": ("--dir=BWD_W", _LAYERS[3:7:3]),
}


def text(group: str, layer: str) -> str:
    tensors = "--dt=f16 --stag=axb --wtag=axb --dtag=axb --groups-dim=false"
    return f"--conv {tensors} {GROUPS[group][0]} {layer}"


def operands(problem: str) -> list[str]:
    """One for a convolution, two for a matmul and three for an attention. A name may follow."""
    return re.split("_?n", problem)[0].split(":")


def dims(problem: str) -> list[list[int]]:
    return [[int(size) for size in operand.split("x")] for operand in operands(problem)]


def read(path: str) -> list[str]:
    """The problems in a list of shapes."""
    try:
        words = re.sub(r"(?<!\S)#.*", "", Path(path).read_text(encoding="utf-8-sig")).split()
    except (OSError, UnicodeError) as error:
        raise argparse.ArgumentTypeError(str(error)) from error
    if not words or any(word.startswith("--") for word in words):
        raise argparse.ArgumentTypeError(f"{path} must list problems, and no options")
    return words
