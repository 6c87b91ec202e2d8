"""The references of eltwise backward, PReLU, sum, concat and shuffle agree with PyTorch."""

import unittest

import torch
from reference import Case
from torch.nn import functional

A, B = 0.75, 1.25
FUNCTIONS = {
    "relu": lambda x: functional.leaky_relu(x, A),
    "elu": lambda x: functional.elu(x, A),
    "tanh": torch.tanh,
    "logistic": torch.sigmoid,
    "exp": torch.exp,
    "sqrt": torch.sqrt,
    "clip": lambda x: torch.where(x > A, x.clamp(max=B), A),
    "clip_v2": lambda x: functional.hardtanh(x, A, B),
    "abs": torch.abs,
    "square": torch.square,
    "linear": lambda x: A * x + B,
    "log": torch.log,
    "pow": lambda x: A * x**B,
    "soft_relu": lambda x: functional.softplus(x, A, threshold=700),
    "swish": lambda x: x * torch.sigmoid(A * x),
    "mish": functional.mish,
    "gelu_erf": functional.gelu,
    "gelu_tanh": lambda x: functional.gelu(x, approximate="tanh"),
    "hardsigmoid": lambda x: functional.hardtanh(A * x + B, 0, 1),
    "hardswish": lambda x: x * functional.hardtanh(A * x + B, 0, 1),
}
INVERSES = {
    "relu": lambda y: functional.leaky_relu(y, 1 / A),
    "elu": lambda y: torch.where(y > 0, y, torch.log1p(y / A)),
    "tanh": torch.atanh,
    "logistic": torch.logit,
    "exp": torch.log,
    "sqrt": lambda y: torch.where(y > 0, y * y, torch.nan),
    "clip_v2": lambda y: y,
}


class Elementwise(unittest.TestCase):
    def check_derivative(self, name, suffix, source_of):
        case = Case(
            f"--eltwise --dir=BWD_D --alg={name}{suffix} --alpha={A} --beta={B} "
            "--dtag=abx --diff-src-tag=abx 2000"
        )
        x, diff_dst = source_of(case).requires_grad_(), case.input("diff_dst")
        (want,) = torch.autograd.grad(FUNCTIONS[name](x), x, diff_dst)
        # PyTorch has rules of its own for infinities and NaN.
        usual = (x.abs() < 500) & (diff_dst.abs() < 500)
        self.assertGreater(int(usual.sum()), 100)
        torch.testing.assert_close(
            case.output("diff_src")[usual], want[usual], rtol=1e-9, atol=1e-11, equal_nan=True
        )

    def test_derivatives(self):
        for name in FUNCTIONS:
            with self.subTest(name):
                self.check_derivative(name, "", lambda case: case.input("src"))
        for name, inverse in INVERSES.items():
            with self.subTest(f"{name} from dst"):
                self.check_derivative(name, "_dst", lambda case, f=inverse: f(case.input("dst")))

    def test_prelu(self):
        tags = "--stag=abx:abx --dst-tag=abx --diff-src-tag=abx --diff-weights-tag=abx"
        case = Case(f"--prelu {tags} 3x5x7:1x5x1")
        case.expect("dst", functional.prelu(case.input("src"), case.input("weights").flatten()))

        case = Case(f"--prelu --dir=BWD_DW {tags} 3x5x7:1x5x1")
        x, weights = case.input("src").requires_grad_(), case.input("weights").requires_grad_()
        functional.prelu(x, weights.flatten()).backward(case.input("diff_dst"))
        case.expect("diff_src", x.grad)
        case.expect("diff_weights", weights.grad)

    def test_sum(self):
        case = Case("--sum --sdt=f32:bf16:s8 --scales=0.5:-2:3 --dtag=abx 5x9")
        case.expect("dst", case.input("src0") / 2 - 2 * case.input("src1") + 3 * case.input("src2"))

    def test_concat(self):
        case = Case("--concat --dtag=abx 2x3x4:2x1x4:2x5x4")
        case.expect("dst", torch.cat([case.input(f"src{i}") for i in range(3)], 1))

    def test_shuffle(self):
        for direction, groups in (("FWD_D", 4), ("BWD_D", 3)):
            case = Case(f"--shuffle --dir={direction} --group=3 --dtag=abx 2x12x5")
            case.expect("dst", functional.channel_shuffle(case.input("src"), groups))
