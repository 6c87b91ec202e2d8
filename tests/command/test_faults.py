"""`brazen check` fails on each kind of wrong result, and says which it is."""

import unittest

from support import run, summary

SRC, DST, SCRATCH, FIRST_POST_OP = 1, 4, 6, 7
MATMUL = "--matmul --stag=ab --wtag=ab --dtag=ab"

# What it catches, the case, the damage (kind, slot, element), and the words of the report.
FAULTS = [
    ("a wrong value", f"{MATMUL} 8x16:16x8", ("write", DST, 19), "dst [2,3] is 12345"),
    ("tf32's error", f"{MATMUL} 8x16:16x8", ("nudge4096", DST, 19), "dst [2,3] is"),
    ("a stray NaN", f"{MATMUL} 8x16:16x8", ("nan", DST, 0), "dst [0,0] is nan"),
    ("one bit of a copy", "--reorder 8x8", ("nudge1", DST, 9), "dst [1,1] is"),
    ("20 ulp of a function", "--eltwise --alg=logistic 8x8", ("nudge20", DST, 9), "dst [1,1] is"),
    (
        "a term that hides within the bound",
        f"{MATMUL} --attr-fpmath=bf16 4x4096:4096x4",
        ("hide", SRC, 4095),
        "on small integers, dst [0,0]",
    ),
    ("an overrun", f"{MATMUL} 8x16:16x8", ("write", DST, 64), "guard after dst"),
    ("an underrun", f"{MATMUL} 8x16:16x8", ("write", DST, -1), "guard before dst"),
    ("an input's overrun", f"{MATMUL} 8x16:16x8", ("write", SRC, 128), "guard after src"),
    ("a changed input", f"{MATMUL} 8x16:16x8", ("write", SRC, 5), "input src was overwritten"),
    ("scratch underrun", f"{MATMUL} --dt=f16 8x16:16x8", ("write", SCRATCH, -1), "before scratch"),
    ("an unwritten output", f"{MATMUL} 8x16:16x8", ("skip", DST, 63), "dst [7,7] was not written"),
    ("an unwritten integer", "--reorder --ddt=s32 8x8", ("skip", DST, 8), "[1,0] was not written"),
    (
        "an unwritten element outside the sample",
        "--reorder 2000x2000",
        ("skip", DST, 1234567),
        "dst [617,567] was not written",
    ),
    ("a sampled problem's edge", "--reorder 2000x2000", ("write", DST, 1235999), "dst [617,1999]"),
    (
        "a wrong second output",
        "--reorder --attr-post-ops=store:f32+abs 8x8",
        ("write", FIRST_POST_OP, 10),
        "output of post-op 0 [1,2] is 12345",
    ),
    ("dirty padding", "--reorder --dtag=aB8b 2x5", ("write", DST, 14), "padding at dst [1,6]"),
    ("unwritten padding", "--reorder --dtag=aB8b 2x5", ("skip", DST, 5), "padding at dst [0,5]"),
    ("a written gap", "--reorder --strides=:8x1 2x5", ("write", DST, 6), "offset 6, in a gap"),
    ("unstable bits", f"{MATMUL} 8x16:16x8", ("waver", DST, 3), "other bits on a second run"),
]
FAULTS += [
    ("f64 computed in f32", case, ("narrow", DST, 0), "1 wrong of")
    for case in [
        "--reorder --seed=2 --sdt=f64 --ddt=f64 --dtag=ba 4x4",
        "--eltwise --dt=f64 --alg=gelu_erf 4x4",
        "--softmax --sdt=f64 --ddt=f64 4x300",
        "--lnorm --dt=f64 4x300",
        "--pool --dt=f64 --alg=avg_p ic2iw9kw3",
        "--matmul --dt=f64 4x300:300x4",
        "--conv --dt=f64 ic30oc2iw5kw3",
        "--deconv --dt=f64 ic30oc2iw5kw3",
    ]
]


def check(case, **environment):
    return run("tests/sabotaged_brazen", f"check {case}", **environment)


class Faults(unittest.TestCase):
    def test_each_fault_is_reported(self):
        for name, case, (kind, slot, element), words in FAULTS:
            with self.subTest(name):
                result = check(case, FAULT=f"{kind} {slot} {4 * element}")
                self.assertEqual(result.returncode, 1, result.stderr)
                report, last = result.stdout.splitlines()
                self.assertTrue(report.startswith("0:FAILED --"), report)
                self.assertIn(words, report)
                self.assertEqual(last, summary(failed=1))

    def test_the_same_cases_pass_undamaged(self):
        for case in {fault[1] for fault in FAULTS}:
            with self.subTest(case):
                result = check(case)
                self.assertEqual((result.returncode, result.stdout), (0, summary(passed=1) + "\n"))


if __name__ == "__main__":
    unittest.main()
