"""The references of reduction, batch norm and group norm against PyTorch, in f64."""

import unittest

import torch
from reference import Case
from torch.nn import functional

EPSILON = 0.0625
PROBLEMS = {"bnorm": "mb3ic6ih2iw5", "gnorm": "g3mb2ic6ih2iw5"}


def norm_case(driver, options):
    return Case(f"--{driver} --tag=abx {options} {PROBLEMS[driver]}")


def expect_gradients(case, gradients):
    for name, gradient in zip(("diff_src", "diff_scale", "diff_shift"), gradients, strict=True):
        case.expect(name, gradient)


def saved(case):
    return case.input("mean"), (case.input("variance") + EPSILON).rsqrt()


class Reductions(unittest.TestCase):
    def test_reduction(self):
        dims = (0, 2)

        def powers(x):
            return x.abs().pow(2.5).sum(dims, keepdim=True)

        algorithms = {
            "sum": lambda x: x.sum(dims, keepdim=True),
            "mean": lambda x: x.mean(dims, keepdim=True),
            "mul": lambda x: x.prod(0, keepdim=True).prod(2, keepdim=True),
            "min": lambda x: x.amin(dims, keepdim=True),
            "max": lambda x: x.amax(dims, keepdim=True),
            "norm_lp_max": lambda x: powers(x).clamp(min=90).pow(0.4),
            "norm_lp_sum": lambda x: (powers(x) + 90).pow(0.4),
            "norm_lp_power_p_max": lambda x: powers(x).clamp(min=90),
            "norm_lp_power_p_sum": lambda x: powers(x) + 90,
        }
        for name, function in algorithms.items():
            case = Case(f"--reduction --dtag=abx --alg={name} --p=2.5 --eps=90 3x40x4:1x40x1")
            case.expect("dst", function(case.input("src")))

    def test_forward(self):
        case = norm_case("bnorm", "--flags=CHR")
        src, scale, shift = (case.input(name) for name in ("src", "scale", "shift"))
        normalised = functional.batch_norm(src, None, None, scale, shift, True, 0, EPSILON)
        case.expect("dst", normalised.relu())
        case.expect("mean", src.mean((0, 2, 3)))
        case.expect("variance", src.var((0, 2, 3), correction=0))

        case = norm_case("gnorm", "--flags=CH")
        src, scale, shift = (case.input(name) for name in ("src", "scale", "shift"))
        case.expect("dst", functional.group_norm(src, 3, scale, shift, EPSILON))
        case.expect("mean", src.reshape(2, 3, -1).mean(2))
        case.expect("variance", src.reshape(2, 3, -1).var(2, correction=0))

        case = norm_case("bnorm", "--flags=GCH")
        inputs = (case.input(name) for name in ("src", "mean", "variance", "scale", "shift"))
        case.expect("dst", functional.batch_norm(*inputs, False, 0, EPSILON))

    def test_backward(self):
        for flags in ("CHA", "GCHA"):
            case = norm_case("bnorm", f"--dir=BWD_DW --flags={flags}")
            gradient = case.input("diff_dst") * (case.input("dst") != 0)
            inputs = (case.input(name) for name in ("src", "scale", "mean", "variance"))
            gradients = torch.ops.aten.native_batch_norm_backward(
                gradient, *inputs, *saved(case), "G" not in flags, EPSILON, [True] * 3
            )
            expect_gradients(case, gradients)
            case.expect("diff_src1", gradient)

        case = norm_case("gnorm", "--dir=BWD_DW --flags=CH")
        inputs = (case.input("diff_dst"), case.input("src"), *saved(case), case.input("scale"))
        gradients = torch.ops.aten.native_group_norm_backward(*inputs, 2, 6, 10, 3, [True] * 3)
        expect_gradients(case, gradients)
