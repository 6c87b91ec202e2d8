"""The references of pooling, resampling and LRN against PyTorch in f64, gradients included."""

import math
import unittest

import torch
from reference import Case
from torch.nn import functional

PLAIN = "--tag=abx --dtag=abx"

# The problem, its kernel, strides, dilations, and the padding before and after each dim.
WINDOWS = [
    ("mb2ic3_iw11kw3sw2pw1", [3], [2], [1], [(1, 1)]),
    ("mb2ic3_iw12ow4kw2sw3dw1pw1", [2], [3], [2], [(1, -1)]),
    ("mb2ic3_ih7oh4kh3sh2ph0_iw6kw2sw1pw1", [3, 2], [2, 1], [1, 1], [(0, 2), (1, 1)]),
    ("mb1ic3_id5kd2sd1dd1pd1", [2] * 3, [1] * 3, [2] * 3, [(1, 1)] * 3),
]


def taps_of(src, window, filler):
    """Each window's taps, along a last dim."""
    _, kernel, strides, dilations, pads = window
    x = functional.pad(src, [pad for pair in reversed(pads) for pad in pair], value=filler)
    for dim, (size, stride, dilation) in enumerate(zip(kernel, strides, dilations, strict=True)):
        x = x.unfold(2 + dim, (size - 1) * dilation + 1, stride)[..., ::dilation]
    return x.flatten(src.dim())


def lrn_within(x, size, alpha, beta, k):
    rank = x.dim() - 2
    window = ("", [size] * rank, [1] * rank, [1] * rank, [(size // 2,) * 2] * rank)
    return x * (k + alpha * taps_of(x * x, window, 0).mean(-1)) ** -beta


class SpatialTest(unittest.TestCase):
    def expect_both_passes(self, options, problem, function):
        forward = Case(f"{options} {PLAIN} --dir=FWD_I {problem}")
        src = forward.input("src")
        forward.expect("dst", function(src))

        backward = Case(f"{options} {PLAIN} --dir=BWD_D {problem}")
        src = backward.input("src") if "src" in backward.fields else torch.zeros_like(src)
        function(src.requires_grad_()).backward(backward.input("diff_dst"))
        backward.expect("diff_src", src.grad)

    def test_averages(self):
        for window in WINDOWS:

            def padded(x, window=window):
                return taps_of(x, window, 0).mean(-1)

            self.expect_both_passes("--pool --alg=avg_p", window[0], padded)
            self.expect_both_passes(
                "--pool --alg=avg_np", window[0], lambda x, f=padded: f(x) / f(torch.ones_like(x))
            )

    def test_averages_as_pytorch_has_them(self):
        for algorithm, counts in (("avg_p", True), ("avg_np", False)):
            self.expect_both_passes(
                f"--pool --alg={algorithm}",
                "mb2ic3ih9kh3sh2ph1",
                lambda x, c=counts: functional.avg_pool2d(x, 3, 2, 1, count_include_pad=c),
            )

    def test_maximum(self):
        for window in WINDOWS:
            case = Case(f"--pool {PLAIN} --dir=FWD_I {window[0]}")
            case.expect("dst", taps_of(case.input("src"), window, -math.inf).amax(-1))

    def test_winners(self):
        case = Case(f"--pool {PLAIN} --ws-tag=abx --dt=s8 mb2ic3ih9kh3sh2ph1")
        dst, positions = functional.max_pool2d(case.input("src"), 3, 2, 1, return_indices=True)
        case.expect("dst", dst)
        starts = torch.arange(5) * 2 - 1
        rows, columns = positions // 9 - starts[:, None], positions % 9 - starts
        case.expect("workspace", rows * 3 + columns)

    def test_gradient_of_the_maximum(self):
        for window in WINDOWS:
            case = Case(f"--pool {PLAIN} --ws-tag=abx --dir=BWD_D {window[0]}")
            src = torch.zeros_like(case.output("diff_src"), requires_grad=True)
            winners = case.input("workspace").long().unsqueeze(-1)
            taps_of(src, window, 0).gather(-1, winners).squeeze(-1).backward(case.input("diff_dst"))
            case.expect("diff_src", src.grad)

    def test_resampling(self):
        for problem, size, linear in (
            ("mb2ic3_iw4ow2", [2], "linear"),
            ("mb2ic3_ih3oh10_iw11ow4", [10, 4], "bilinear"),
            ("mb1ic2_id2od4_ih5oh5_iw1ow3", [4, 5, 3], "trilinear"),
        ):
            for algorithm, mode in (("nearest", "nearest-exact"), ("linear", linear)):
                self.expect_both_passes(
                    f"--resampling --alg={algorithm}",
                    problem,
                    lambda x, s=size, m=mode: functional.interpolate(x, s, mode=m),
                )

    def test_lrn(self):
        parameters = "ls5alpha0.03125beta0.625k2"
        for problem in ("mb2ic7iw3", "mb1ic4ih6", "mb1ic3id4"):
            self.expect_both_passes(
                "--lrn --src-tag=abx",
                problem + parameters,
                lambda x: functional.local_response_norm(x, 5, 0.03125, 0.625, 2),
            )
            self.expect_both_passes(
                "--lrn --src-tag=abx --alg=WITHIN",
                problem + parameters,
                lambda x: lrn_within(x, 5, 0.03125, 0.625, 2),
            )


if __name__ == "__main__":
    unittest.main()
