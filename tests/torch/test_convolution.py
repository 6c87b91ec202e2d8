"""Convolution, deconvolution and inner product against PyTorch in f64, gradients included."""

import unittest

from reference import Case
from torch.nn import functional

PLAIN = "--stag=abx --wtag=abx --dtag=abx"

# The problem, its groups, strides, dilations, and the padding before and after each dim.
CONVOLUTIONS = [
    ("ic3oc4_iw12ow4kw2sw3dw1pw1", 1, [3], [2], [(1, -1)]),
    ("g2ic4oc6_ih7oh4kh3sh2ph0_iw6kw2pw-1", 2, [2, 1], [1, 1], [(0, 2), (-1, -1)]),
    ("g3ic3oc6_id5kd2sd2dd1pd1", 3, [2] * 3, [2] * 3, [(1, 1)] * 3),
]
# The same, with the padding and the output padding as PyTorch has them.
DECONVOLUTIONS = [
    ("ic3oc4_iw4ow12kw2sw3dw1pw1", 1, [3], [2], [1], [2]),
    ("g2ic4oc6_ih3kh3sh2ph1_iw4kw2", 2, [2, 1], [1, 1], [1, 0], [0, 0]),
    ("g3ic6oc3_id2od4kd3sd2pd1", 3, [2] * 3, [1] * 3, [1] * 3, [1] * 3),
]


def convolution(groups, strides, dilations, pads):
    def function(src, weights, bias):
        src = functional.pad(src, [pad for pair in reversed(pads) for pad in pair])
        weights = weights.flatten(0, weights.dim() - src.dim())
        run = getattr(functional, f"conv{len(strides)}d")
        return run(src, weights, bias, strides, 0, dilations, groups)

    return function


def deconvolution(groups, strides, dilations, pads, output_pads):
    def function(src, weights, bias):
        weights = weights.reshape(groups, -1, *weights.shape[1 - src.dim() :])
        run = getattr(functional, f"conv_transpose{len(strides)}d")
        weights = weights.transpose(1, 2).flatten(0, 1)
        return run(src, weights, bias, strides, pads, output_pads, groups, dilations)

    return function


def inner_product(src, weights, bias):
    return functional.linear(src.flatten(1), weights.flatten(1), bias)


def real(case, name):
    zero_points, scales = (case.input(f"{name}'s {kind}") for kind in ("zero points", "scales"))
    return (case.input(name) - zero_points) * scales


class ConvolutionTest(unittest.TestCase):
    def expect_all_passes(self, options, problem, function):
        forward = Case(f"{options} {PLAIN} --dir=FWD_B {problem}")
        inputs = {name: forward.input(name) for name in ("src", "weights", "bias")}
        forward.expect("dst", function(**inputs))

        for direction, read, written in (
            ("BWD_D", "weights", ["src"]),
            ("BWD_WB", "src", ["weights", "bias"]),
        ):
            case = Case(f"{options} {PLAIN} --dir={direction} {problem}")
            leaves = {name: x.clone().requires_grad_() for name, x in inputs.items()}
            function(**leaves | {read: case.input(read)}).backward(case.input("diff_dst"))
            for name in written:
                case.expect(f"diff_{name}", leaves[name].grad)

    def test_convolution(self):
        for problem, *geometry in CONVOLUTIONS:
            for has_dim in ("true", "false"):
                options = f"--conv --groups-dim={has_dim}"
                self.expect_all_passes(options, problem, convolution(*geometry))

    def test_deconvolution(self):
        for problem, *geometry in DECONVOLUTIONS:
            for has_dim in ("true", "false"):
                options = f"--deconv --groups-dim={has_dim}"
                self.expect_all_passes(options, problem, deconvolution(*geometry))

    def test_inner_product(self):
        for problem in ("mb3ic5oc4", "mb2ic3oc4ih2iw3"):
            self.expect_all_passes("--ip", problem, inner_product)

    def test_padding_is_a_real_zero(self):
        for driver, (problem, *geometry), make in (
            ("conv", CONVOLUTIONS[1], convolution),
            ("deconv", DECONVOLUTIONS[1], deconvolution),
        ):
            for scales in ("src:1+wei:per_oc", "src:2+wei:7"):
                case = Case(
                    f"--{driver} {PLAIN} --dt=u8:s8:f32 --attr-scales={scales} "
                    f"--attr-zero-points=src:2+wei:per_oc {problem}"
                )
                src, weights = real(case, "src"), real(case, "weights")
                case.expect("dst", make(*geometry)(src, weights, case.input("bias")))


if __name__ == "__main__":
    unittest.main()
