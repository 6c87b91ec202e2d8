"""The reference agrees with NumPy, and its ranges are as narrow as the documented bound."""

import json
import math
import unittest

import numpy as np
from support import run

np.seterr(all="ignore")
TYPES = {"f32": "f4", "f16": "f2", "s32": "i4", "s8": "i1", "u8": "u1"}
erfc = np.vectorize(math.erfc)


def gated(x, gate):
    return np.where(gate == 0, 0, x * gate)


def logistic(x):
    return np.exp(-np.logaddexp(0, -x))


A, B = 0.75, 1.5
ELTWISE = {
    "relu": lambda x: np.where(x > 0, x, A * x),
    "elu": lambda x: np.where(x > 0, x, A * np.expm1(x)),
    "tanh": np.tanh,
    "logistic": logistic,
    "exp": np.exp,
    "sqrt": np.sqrt,
    "clip": lambda x: np.clip(x, A, B),
    "clip_v2": lambda x: np.clip(x, A, B),
    "abs": np.abs,
    "square": np.square,
    "linear": lambda x: A * x + B,
    "log": np.log,
    "pow": lambda x: A * np.where(np.isinf(x), np.inf, x**B),
    "soft_relu": lambda x: np.logaddexp(0, A * x) / A,
    "swish": lambda x: gated(x, logistic(A * x)),
    "mish": lambda x: gated(x, np.tanh(np.logaddexp(0, x))),
    "gelu_erf": lambda x: gated(x, erfc(-x / math.sqrt(2)) / 2),
    "gelu_tanh": lambda x: gated(x, logistic(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3))),
    "hardsigmoid": lambda x: np.clip(A * x + B, 0, 1),
    "hardswish": lambda x: gated(x, np.clip(A * x + B, 0, 1)),
    "round": np.rint,
}
BINARY = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "min": np.minimum,
    "max": np.maximum,
    "ge": np.greater_equal,
    "gt": np.greater,
    "le": np.less_equal,
    "lt": np.less,
    "eq": np.equal,
    "ne": np.not_equal,
}


class Dump:
    def __init__(self, case):
        result = run("tests/dump_reference", case)
        assert result.returncode == 0, result.stdout + result.stderr
        self.fields = json.loads(result.stdout)

    def tensor(self, name, *shape):
        """The elements in memory order."""
        dtype, raw = self.fields[name]["dtype"], bytes.fromhex(self.fields[name]["bytes"])
        if dtype == "bf16":
            values = (np.frombuffer(raw, "u2").astype("u4") << 16).view("f4")
        else:
            values = np.frombuffer(raw, TYPES[dtype])
        return values.astype("f8").reshape(shape or -1)

    def ranges(self, output=0, of=1):
        """Exact values, lows, highs, and whether NaN is allowed."""
        return np.array(self.fields["ranges"], "f8")[output::of].T


class Reference(unittest.TestCase):
    def agrees(self, ranges, want, width):
        exact, low, high, may_be_nan = ranges
        want, width = np.ravel(want).astype("f8"), np.ravel(width + np.zeros(np.shape(want)))
        np.testing.assert_allclose(exact, want, rtol=1e-11, atol=1e-13 * np.minimum(1, width).max())
        numbers = np.abs(want) < 1e38
        self.assertGreater(numbers.sum(), want.size / 4)
        self.assertTrue(((low <= exact) & (exact <= high))[numbers].all())
        self.assertTrue((high - low <= width)[numbers].all())
        self.assertFalse(may_be_nan[numbers].any())
        self.assertTrue(((low > high) & (may_be_nan == 1))[np.isnan(want)].all())

    def test_eltwise(self):
        for name, formula in ELTWISE.items():
            with self.subTest(name):
                dump = Dump(f"--eltwise --dtag=a --alg={name} --alpha={A} --beta={B} 4000")
                x = dump.tensor("src")
                self.assertTrue(np.isnan(x).any() and np.isinf(x).any())
                want = formula(x)
                # 8 ulp each way and the rounding, and 2 ulp of x each way through the function.
                moved = np.abs(formula(x * (1 + 2**-21)) - formula(x * (1 - 2**-21)))
                floor = 3e-10 if name == "gelu_erf" else 3e-36
                width = np.nan_to_num(2**-18 * np.abs(want) + 2 * np.nan_to_num(moved)) + floor
                self.agrees(dump.ranges(), want, width)

    def test_binary_with_broadcast(self):
        for name, formula in BINARY.items():
            with self.subTest(name):
                dump = Dump(f"--binary --alg={name} --stag=abc:cba --dtag=abc 9x10x11:9x1x11")
                want = formula(dump.tensor("src", 9, 10, 11), dump.tensor("src1", 11, 1, 9).T)
                self.agrees(dump.ranges(), want, np.nan_to_num(3e-6 * np.abs(want)) + 3e-36)

    def test_matmul_and_its_bound(self):
        for types, math_mode, roundoff in [
            ("f32", "strict", 2**-24),
            ("bf16:f16:f32", "strict", 2**-24),
            ("f32", "tf32", 2**-11),
        ]:
            with self.subTest(types=types, math=math_mode):
                dump = Dump(
                    f"--matmul --dt={types} --attr-fpmath={math_mode} --stag=abdc --wtag=abcd "
                    "--dtag=abcd 2x1x5x71:1x3x71x6"
                )
                a = dump.tensor("src", 2, 1, 71, 5).swapaxes(2, 3)
                b = dump.tensor("weights", 1, 3, 71, 6)
                width = 2 * 4 * math.sqrt(71) * roundoff * (np.abs(a) @ np.abs(b))
                self.agrees(dump.ranges(), a @ b, width + 2**-22 * (np.abs(a @ b) + width))

    def test_chain(self):
        dump = Dump(
            "--matmul --stag=ab --wtag=ab --dtag=ba --bia-dt=f16 --bia_mask=1 --attr-post-ops="
            "prelu:2+store:f32:3:ab+sum:0.5:3+select:s8.2.ab:3.ab+tanh+mul:u8:0:ab 7x20:20x9"
        )
        x = dump.tensor("src", 7, 20) @ dump.tensor("weights", 20, 9) + dump.tensor("bias", 7, 1)
        x = np.where(x > 0, x, x * dump.tensor("operand of post-op 0"))
        self.agrees(dump.ranges(1, of=2), x, 2e-4)
        x = x + 0.5 * (dump.tensor("dst", 9, 7).T - 3)
        keep = dump.tensor("condition of post-op 3", 7, 9) != 0
        x = np.where(keep, x, dump.tensor("operand of post-op 3"))
        self.agrees(dump.ranges(0, of=2), np.tanh(x) * dump.tensor("operand of post-op 5"), 5e-4)

    def test_blocked_layout(self):
        dump = Dump("--reorder --stag=BAc2b4a3b 7x10x5")
        blocks = dump.tensor("src", 2, 2, 5, 2, 4, 3)
        self.agrees(dump.ranges(), blocks.transpose(1, 4, 0, 3, 5, 2).reshape(8, 12, 5)[:7, :10], 0)

    def test_conversions_allow_one_value(self):
        def to_bf16(x):
            bits = x.astype("f4").view("u4").astype("u8")
            return ((bits + 0x7FFF + (bits >> 16 & 1)) & 0xFFFF0000).astype("u4").view("f4")

        def to_integer(dtype):
            limits = np.iinfo(TYPES[dtype])
            return lambda x: np.clip(np.rint(np.nan_to_num(x)), limits.min, limits.max)

        conversions = {"f16": lambda x: x.astype("f2"), "bf16": to_bf16}
        conversions.update({dtype: to_integer(dtype) for dtype in ("s32", "s8", "u8")})
        for dtype, convert in conversions.items():
            with self.subTest(dtype):
                dump = Dump(f"--reorder --ddt={dtype} 20000")
                want = convert(dump.tensor("src")).astype("f8")
                _, low, high, may_be_nan = dump.ranges()
                np.testing.assert_array_equal(may_be_nan, np.isnan(want))
                for end in (low, high):
                    np.testing.assert_array_equal(np.where(may_be_nan, np.nan, end), want)

    def test_each_type_is_read_as_numpy_reads_it(self):
        for dtype in ("f16", "bf16", "s32", "s8", "u8"):
            with self.subTest(dtype):
                dump = Dump(f"--reorder --sdt={dtype} 20000")
                np.testing.assert_array_equal(dump.ranges()[0], dump.tensor("src"))


if __name__ == "__main__":
    unittest.main()
