"""Any matmul in bf16 as a row of a race, against cuBLAS.

Two-dimensional weights are stored N x K, as a layer's are. Batches of them are row-major.
"""

import torch
from torch.nn import functional

from racing import layers
from racing.memory_rows import Problem, Tensors

EPILOGUES = {
    "plain": "",
    "gelu": "--bia-dt=bf16 --attr-post-ops=gelu_erf",
    "residual": "--bia-dt=bf16 --attr-post-ops=add:bf16:per_tensor",
}


def row(problem: str, epilogue: str = "plain") -> Problem:
    src, weights = layers.dims(problem)
    is_layer = len(weights) == 2

    def inputs() -> Tensors:
        t = {"src": torch.randn(src, dtype=torch.bfloat16)}
        stored = torch.randn(weights[::-1] if is_layer else weights, dtype=torch.bfloat16)
        t["weights"] = (stored.t() if is_layer else stored).div_(src[-1] ** 0.5)
        if epilogue != "plain":
            t["bias"] = torch.randn(weights[-1], dtype=torch.bfloat16)
        if epilogue == "residual":
            t["residual"] = torch.randn(*src[:-1], weights[-1], dtype=torch.bfloat16)
        return t

    def peer(t: Tensors) -> Tensors:
        if epilogue == "plain":
            return {"dst": t["src"] @ t["weights"]}
        y = torch.addmm(t["bias"], t["src"], t["weights"])
        return {"dst": functional.gelu(y) if epilogue == "gelu" else y.add_(t["residual"])}

    tags = "--stag=abx --dtag=abx --wtag=" + ("ba" if is_layer else "abx")
    text = f"--matmul --dt=bf16 {tags} {EPILOGUES[epilogue]} {problem}"
    return Problem(problem, " ".join(text.split()), inputs, peer, f"matmul {epilogue}")
