"""Tests that use PyTorch run on its GPU if it has one, against f64 on the CPU."""

import os
import unittest
from pathlib import Path

import torch

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("BRAZEN_BUILD", ROOT / "build"))
DEVICE = "cuda" if torch.cuda.is_available() else "cpu"
torch.backends.cudnn.allow_tf32 = False


def random(*shape, dtype=torch.float32):
    return torch.randn(shape).to(DEVICE, dtype)


def indices(*values):
    return torch.tensor(values, dtype=torch.int32, device=DEVICE)


def exact(*tensors):
    return [tensor.detach().cpu().double() for tensor in tensors]


class TestCase(unittest.TestCase):
    def setUp(self):
        torch.manual_seed(0)

    def assert_near(self, got, expected, tolerance=1e-5):
        """Relative to the largest expected value."""
        got, expected = exact(got, expected)
        largest = expected.abs().max().item() if expected.numel() else 0
        torch.testing.assert_close(got, expected, rtol=0, atol=tolerance * largest)
