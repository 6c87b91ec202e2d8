"""Runs the samples of docs/python.md, and holds each to what its page says it computes."""

import re

import torch
import torch.nn.functional as F
from support import DEVICE, ROOT, TestCase, exact, random

import brazen

PAGE = (ROOT / "docs/python.md").read_text()
FUSED, QUANTISED, LAYERS = re.findall(r"^```python\n(.*?)^```", PAGE, re.MULTILINE | re.DOTALL)


def y_of(sample, **names):
    exec(sample, names)
    return names["y"]


class Samples(TestCase):
    def test_a_fused_matmul(self):
        x, w, b, residual = random(3, 8), random(8, 5), random(5), random(3, 5)
        got = y_of(FUSED, x=x, w=w, b=b, residual=residual)
        x, w, b, residual = exact(x, w, b, residual)
        self.assert_near(got, F.gelu(x @ w + b) + residual)

    def test_four_bit_weights(self):
        x, scales, codes = random(3, 256), random(2, 6), torch.randint(16, (6, 256))
        packed = (codes[:, 0::2] | codes[:, 1::2] << 4).to(DEVICE, torch.uint8)
        got = y_of(QUANTISED, brazen=brazen, x=x, packed=packed, scales=scales)
        x, scales = exact(x, scales)
        self.assert_near(got, x @ ((codes.T - 8) * scales.repeat_interleave(128, 0)))

    def test_layers(self):
        names = {"x": random(3, 768), "gamma": random(768), "beta": random(768)}
        names |= {"w1": random(9, 768), "b1": random(9), "w2": random(768, 9), "b2": random(768)}
        x, gamma, beta, w1, b1, w2, b2 = exact(*names.values())
        hidden = F.gelu(F.linear(F.layer_norm(x, [768], gamma, beta), w1, b1))
        self.assert_near(y_of(LAYERS, **names), F.linear(hidden, w2, b2) + x)
