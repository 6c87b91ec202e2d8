"""The references of softmax and layer norm agree with PyTorch in f64, gradients included."""

import itertools
import unittest

import torch
from reference import Case


def norm_case(options):
    return Case(f"--lnorm --tag=abc:abc --stat_tag=ab --eps=0.25 {options} 3x3x20")


class Rows(unittest.TestCase):
    def test_softmax(self):
        for algorithm, axis in itertools.product(
            ("SOFTMAX", "LOGSOFTMAX", "SOFTMAX_INF_AS_ZERO"), (0, 1, 2)
        ):
            case = Case(f"--softmax --alg={algorithm} --axis={axis} --stag=acb --dtag=abc 5x7x6")
            x = case.input("src")
            y = x.log_softmax(axis) if algorithm == "LOGSOFTMAX" else x.softmax(axis)
            if algorithm == "SOFTMAX_INF_AS_ZERO":
                masked = x.isneginf().all(axis, keepdim=True)
                assert masked.any()
                y = y.masked_fill(masked, 0)
            case.expect("dst", y)

    def test_softmax_backward(self):
        for (algorithm, backward), axis in itertools.product(
            (
                ("SOFTMAX", torch.ops.aten._softmax_backward_data),
                ("LOGSOFTMAX", torch.ops.aten._log_softmax_backward_data),
            ),
            (0, 2),
        ):
            case = Case(f"--softmax --dir=BWD_D --alg={algorithm} --axis={axis} 5x7x6")
            dy, y = case.input("diff_dst"), case.input("dst")
            case.expect("diff_src", backward(dy, y, axis, torch.float64))

    def test_norms(self):
        for flags in ("CH", "CHM", "CHAS", "CHMAS"):
            case = norm_case(f"--flags={flags}")
            x, scale, shift = case.input("src"), case.input("scale"), case.input("shift")
            if "A" in flags:
                x = (x.float() + case.input("src1").float()).double()
                case.expect("dst1", x)
            if "M" in flags:
                case.expect("dst", torch.nn.functional.rms_norm(x, [20], scale, 0.25) + shift)
                case.expect("variance", x.square().mean(-1))
            else:
                case.expect("dst", torch.nn.functional.layer_norm(x, [20], scale, shift, 0.25))
                case.expect("mean", x.mean(-1))
                case.expect("variance", x.var(-1, correction=0))

    def test_given_statistics(self):
        for direction in ("FWD_D", "BWD_DW"):
            case = norm_case(f"--dir={direction} --flags=GC")
            x, scale = case.input("src").requires_grad_(), case.input("scale").requires_grad_()
            mean, variance = case.input("mean")[..., None], case.input("variance")[..., None]
            y = (x - mean) * (variance + 0.25).rsqrt() * scale
            if direction == "FWD_D":
                case.expect("dst", y)
                continue
            y.backward(case.input("diff_dst"))
            case.expect("diff_src", x.grad)
            case.expect("diff_scale", scale.grad)

    def test_norms_backward(self):
        """The statistics keep the values that the case gives them, but follow x in the gradient."""
        for flags in ("CH", "CHM", "CHS"):
            case = norm_case(f"--dir=BWD_DW --flags={flags}")
            x, scale = case.input("src").requires_grad_(), case.input("scale").requires_grad_()
            dy, variance = case.input("diff_dst"), case.input("variance")[..., None]
            if "M" in flags:
                squares = x.square().mean(-1, keepdim=True)
                y = x * (variance + (squares - squares.detach()) + 0.25).rsqrt() * scale
                dx, dscale = torch.autograd.grad(y, (x, scale), dy)
                dshift = dy.sum((0, 1))
            else:
                mean, factor = case.input("mean")[..., None], (variance + 0.25).rsqrt()
                dx, dscale, dshift = torch.ops.aten.native_layer_norm_backward(
                    dy, x, [20], mean, factor, scale, scale, [True] * 3
                )
            case.expect("diff_src", dx + case.input("diff_dst1") if "S" in flags else dx)
            case.expect("diff_scale", dscale)
            case.expect("diff_shift", dshift)
