"""The reference of attention against PyTorch in f64, gradients included."""

import math
import unittest

import torch
from reference import Case
from torch.nn import functional

GROUPED = "4x4x14x8:4x2x8x24:4x2x24x6"


class Problem:
    """A case's inputs as PyTorch takes them: whole sequences, and one additive mask."""

    def __init__(self, options, shapes, causal="none", window=0):
        self.case = case = Case(f"--sdpa --causal={causal} --window={window} {options} {shapes}")
        self.query, self.key, self.value = map(self.tensor, ("query", "key", "value"))
        batch, heads, queries, _ = self.query.shape
        exists = torch.ones(batch, self.key.shape[2], dtype=torch.bool)
        if "page_table" in case.fields:
            table, (pages, _, page_size, _) = case.input("page_table").long(), self.key.shape
            exists = ((table >= 0) & (table < pages)).repeat_interleave(page_size, 1)
            self.key, self.value = (
                pool[table.clamp(0, pages - 1)].transpose(1, 2).flatten(2, 3)
                for pool in (self.key, self.value)
            )
        keys = self.key.shape[2]
        q, k = torch.arange(queries)[:, None], torch.arange(keys)
        q_end, k_end = self.lengths("query_lengths", queries), self.lengths("key_lengths", keys)
        own = q if causal == "top_left" else q + k_end - q_end
        seen = (q < q_end) & (k < k_end) & exists[:, None, None]
        if causal != "none":
            seen = seen & (k <= own)
        if window:
            seen = seen & ((k - own).abs() < window)
        added = torch.zeros(batch, heads, queries, keys, dtype=torch.float64)
        if "mask" in case.fields and case.fields["mask"]["dtype"] == "u8":
            seen = seen & (case.input("mask") != 0)
        elif "mask" in case.fields:
            added = added + case.input("mask")
        self.mask = added.masked_fill(~seen, -math.inf)

    def tensor(self, name):
        """Dequantised in f32, and with zeros for the NaN that PyTorch would let through."""
        x = self.case.input(name)
        if f"{name}'s zero points" in self.case.fields:
            x = x - self.case.input(f"{name}'s zero points")
        if f"{name}'s scales" in self.case.fields:
            x = (x * self.case.input(f"{name}'s scales")).float().double()
        return x.nan_to_num(0, 0, 0)

    def lengths(self, name, most):
        if name not in self.case.fields:
            return most
        return self.case.input(name).long().clamp(0, most)[:, None, None, None]

    def spread(self, x):
        return x.repeat_interleave(self.query.shape[1] // x.shape[1], 1)

    def scores(self, scale, cap=0):
        x = scale * self.query @ self.spread(self.key).mT
        return (cap * (x / cap).tanh() if cap else x) + self.mask


class AttentionTest(unittest.TestCase):
    def test_forward(self):
        lengths = "--query-lengths=mixed --key-lengths=mixed"
        quantised = "--dt=f32:s8:u8:f32 --attr-scales=key:7+value:2 --attr-zero-points=value:7"
        for options, causal, window in (
            ("", "none", 0),
            ("--mask=buffer", "top_left", 0),
            ("--mask=buffer_2d --mdt=u8 --ktag=abdc", "bottom_right", 0),
            (lengths, "bottom_right", 5),
            (f"{lengths} --pages=4", "none", 7),
            (f"--pages=3:9 {quantised}", "top_left", 3),
        ):
            p = Problem(f"--dir=FWD_D {options}", GROUPED, causal, window)
            dst = functional.scaled_dot_product_attention(
                p.query, p.key, p.value, p.mask, enable_gqa=True
            )
            p.case.expect("dst", dst)
            p.case.expect("log_sum_exp", p.scores(8**-0.5).logsumexp(-1))

    def test_top_left_is_pytorchs_causal(self):
        p = Problem("--scale=0.5", GROUPED, "top_left")
        dst = functional.scaled_dot_product_attention(
            p.query, p.key, p.value, is_causal=True, scale=0.5, enable_gqa=True
        )
        p.case.expect("dst", dst)

    def test_soft_cap(self):
        p = Problem("--soft-cap=1.5 --scale=-0.75 --mask=buffer_1d", GROUPED)
        p.case.expect("dst", p.scores(-0.75, 1.5).softmax(-1) @ p.spread(p.value))

    def test_backward(self):
        """The case gives any dst and log-sum-exp, as PyTorch's own backward kernel lets it."""
        for options, causal, window in (
            ("", "none", 0),
            ("--mask=buffer --key-lengths=mixed", "bottom_right", 9),
            ("--query-lengths=mixed", "top_left", 0),
        ):
            p = Problem(f"--dir=BWD_D {options}", "4x2x14x8:4x2x8x24:4x2x24x8", causal, window)
            diff_dst, dst, log_sum_exp = map(p.tensor, ("diff_dst", "dst", "log_sum_exp"))
            gradients = torch.ops.aten._scaled_dot_product_flash_attention_for_cpu_backward(
                diff_dst, p.query, p.key, p.value, dst, log_sum_exp, 0.0, False, attn_mask=p.mask
            )
            for name, gradient in zip(("query", "key", "value"), gradients, strict=True):
                p.case.expect(f"diff_{name}", gradient)

    def test_backward_with_groups_and_a_cap(self):
        """The given dst and log-sum-exp keep their values, but dst follows the weights' total."""
        p = Problem("--dir=BWD_D --soft-cap=1.5 --scale=0.5", GROUPED, "bottom_right")
        inputs = [x.requires_grad_() for x in (p.query, p.key, p.value)]
        weights = (p.scores(0.5, 1.5) - p.tensor("log_sum_exp")[..., None]).exp()
        dst = weights @ p.spread(p.value) - p.tensor("dst") * weights.sum(-1, keepdim=True)
        gradients = torch.autograd.grad(dst, inputs, p.tensor("diff_dst"))
        for name, gradient in zip(("query", "key", "value"), gradients, strict=True):
            p.case.expect(f"diff_{name}", gradient)
