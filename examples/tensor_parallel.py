"""One MLP across several devices or machines. Brazen computes; torch.distributed communicates.

Each rank holds a share of the hidden channels: those columns of the first matrix, and those rows
of the second. The only exchange is the sum of the ranks' results.

    torchrun --nproc-per-node=2 examples/tensor_parallel.py
"""

import argparse
import os
import sys

import torch
import torch.distributed as dist
import torch.nn.functional as F

import brazen


class ShardedMlp:
    """x + gelu(x up + up_bias) down + down_bias, from the whole layer's weights."""

    def __init__(self, weights: list[torch.Tensor], device: torch.device) -> None:
        def share(tensor: torch.Tensor, dim: int) -> torch.Tensor:
            mine = tensor.tensor_split(dist.get_world_size(), dim)[dist.get_rank()]
            return mine.contiguous().to(device)

        up, up_bias, down, down_bias = weights
        self.up, self.up_bias, self.down = share(up, 1), share(up_bias, 0), share(down, 0)
        self.down_bias = down_bias.to(device)

    def __call__(self, x: torch.Tensor) -> torch.Tensor:
        hidden = brazen.matmul(x, self.up, bias=self.up_bias, post_ops=["gelu_erf"])
        if dist.get_rank() == 0:  # the sum must have the bias and the residual once
            y = brazen.matmul(hidden, self.down, bias=self.down_bias, post_ops=[("add", x)])
        else:
            y = brazen.matmul(hidden, self.down)
        dist.all_reduce(y)  # it follows the matmul, since that ran on PyTorch's current stream
        return y


def join_ranks() -> torch.device:
    """NCCL if each rank has a GPU, and else gloo on the CPU."""
    if "LOCAL_RANK" not in os.environ:
        sys.exit("start this with torchrun, as in: torchrun --nproc-per-node=2 tensor_parallel.py")
    if torch.cuda.device_count() < int(os.environ["LOCAL_WORLD_SIZE"]):
        dist.init_process_group("gloo")
        return torch.device("cpu")
    device = torch.device("cuda", int(os.environ["LOCAL_RANK"]))
    torch.cuda.set_device(device)
    dist.init_process_group("nccl", device_id=device)
    return device


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.partition("\n")[0])
    parser.add_argument("--tokens", type=int, default=256)
    parser.add_argument("--width", type=int, default=768)
    parser.add_argument("--hidden", type=int, default=3072)
    options = parser.parse_args()
    device = join_ranks()

    torch.manual_seed(0)  # every rank draws the same layer and input
    width, hidden = options.width, options.hidden
    up, down = torch.randn(width, hidden) / width**0.5, torch.randn(hidden, width) / hidden**0.5
    up_bias, down_bias = torch.randn(hidden), torch.randn(width)
    x = torch.randn(options.tokens, width)

    y = ShardedMlp([up, up_bias, down, down_bias], device)(x.to(device))
    error = (y.cpu() - (x + F.gelu(x @ up + up_bias) @ down + down_bias)).abs().max().item()
    place = f"rank {dist.get_rank()} of {dist.get_world_size()}, on {device}"
    sys.stdout.write(f"{place}: the largest difference from the whole layer is {error:.1e}\n")
    dist.destroy_process_group()
    sys.exit(not error < 1e-4)


if __name__ == "__main__":
    main()
