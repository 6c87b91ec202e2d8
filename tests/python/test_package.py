"""The package's own machinery and its errors. It needs only NumPy."""

import ctypes
import os
import pickle
import subprocess
import sys
import tempfile
import threading
import tracemalloc
import unittest
import weakref
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path
from unittest import mock

import numpy as np
from numpy.testing import assert_allclose, assert_array_equal

import brazen
from brazen import _core, _plans, _structs

ROOT = Path(__file__).parents[2]


def counting(*shape, dtype="float32"):
    return (np.arange(np.prod(shape)) % 7 - 3).astype(dtype).reshape(shape)


class Calls(unittest.TestCase):
    def test_views_are_used_where_they_lie(self):
        x, w = counting(600, 1000)[::2, 1:], counting(50, 999).T
        w.flags.writeable = False
        whole = np.full((300, 60), 9, "float32")
        out = whole[:, 5:55]
        tracemalloc.start()  # it sees NumPy's allocations
        self.assertIs(brazen.matmul(x, w, out=out), out)
        _, peak = tracemalloc.get_traced_memory()
        tracemalloc.stop()
        self.assertLess(peak, w.nbytes / 2)
        assert_array_equal(whole, np.pad(x @ w, ((0, 0), (5, 5)), constant_values=9))

    def test_empty_scalar_and_broadcast_arrays(self):
        assert_array_equal(brazen.matmul(counting(2, 0), counting(0, 3), bias=2), [[2] * 3] * 2)
        self.assertEqual(brazen.softmax(counting(0, 3)).shape, (0, 3))
        assert_array_equal(
            brazen.eltwise(np.array(-2, "float32"), "abs"), np.float32(2), strict=True
        )
        rows = np.broadcast_to(counting(3), (2, 3))
        assert_array_equal(brazen.binary(rows, "mul", np.float32(2)), rows * 2)
        assert_array_equal(brazen.reorder(counting(3, 2)[:1][::-1]), counting(1, 2))

    def test_a_result_follows_its_sources_layout_and_type(self):
        x = counting(2, 4, 5, 3, dtype="float16").transpose(0, 3, 1, 2)
        y = brazen.eltwise(x, "relu")
        self.assertEqual((y.dtype, y.strides), (x.dtype, x.strides))
        self.assertTrue(brazen.reorder(x).flags.c_contiguous)
        for dtype in "s8", "int8", np.int8, np.dtype("int8"):
            assert_array_equal(brazen.reorder(x, dtype=dtype), x.astype("int8"), strict=True)

    def test_calls_of_one_form_share_a_primitive_and_no_others_do(self):
        x, y = counting(5, 5), counting(5, 5) + 1
        _plans._plans.clear()
        with mock.patch.object(_core, "create", wraps=_core.create) as create:
            for a, b in (x, x), (x, y), (y, x):
                assert_array_equal(brazen.binary(a, "sub", b), a - b)
            self.assertEqual(create.call_count, 1)
        assert_array_equal(brazen.binary(x, "sub", y.T), x - y.T)
        assert_array_equal(brazen.binary(x, "sub", y.astype("int32")), x - y)
        assert_array_equal(brazen.binary(src1=x, algorithm="sub", src=y), y - x)
        assert_array_equal(brazen.binary(src=x, algorithm="sub", src1=y), x - y)
        post_ops = [("add", 1)]
        for number in 1, 2, 2.5:
            post_ops[0] = "add", number
            assert_array_equal(brazen.reorder(x, post_ops=post_ops), x + number)

    def test_the_cache_is_bounded_and_holds_no_array(self):
        with mock.patch.object(_plans, "CACHE_SIZE", 3):
            for size in range(1, 9):
                x = counting(size)
                gone = [weakref.ref(x), weakref.ref(brazen.eltwise(x, "exp"))]
                del x
                self.assertEqual([ref() for ref in gone], [None, None])
            self.assertEqual(len(_plans._plans), 3)

    def test_other_threads_run_meanwhile(self):
        x, out = counting(512, 512), np.empty((512, 512), "float32")
        brazen.matmul(x, x, out=out)
        go, ran = threading.Event(), []
        other = threading.Thread(target=lambda: ran.append(go.wait()))
        other.start()
        self.addCleanup(sys.setswitchinterval, sys.getswitchinterval())
        sys.setswitchinterval(1000)  # so only a call that lets go of the GIL lets the other run
        go.set()
        for _ in range(2000):
            if ran:
                break
            brazen.matmul(x, x, out=out)
        self.assertEqual(ran, [True])
        other.join()

    def test_many_threads_share_a_small_cache(self):
        def product(i):
            x = counting(1 + i % 5, 9) + i
            assert_array_equal(brazen.matmul(x, x.T), x @ x.T)

        with mock.patch.object(_plans, "CACHE_SIZE", 2), ThreadPoolExecutor(4) as pool:
            list(pool.map(product, range(200)))

    def test_any_library_with_dlpack_can_lend(self):
        class Lender:
            def __init__(self, array):
                self.array = array

            def __dlpack__(self):
                return self.array.__dlpack__()

        x, out = counting(4), np.empty(4, "float32")
        brazen.eltwise(Lender(x), "exp", out=Lender(out))
        assert_allclose(out, np.exp(x), rtol=1e-6)
        with self.assertRaisesRegex(TypeError, "pass out"):
            brazen.eltwise(Lender(x), "exp")

    def test_functions_and_errors_cross_processes(self):
        self.assertIs(pickle.loads(pickle.dumps(brazen.matmul)), brazen.matmul)
        self.assertIsInstance(pickle.loads(pickle.dumps(brazen.InvalidError())), ValueError)


class Errors(unittest.TestCase):
    def test_each_names_its_cause_and_writes_nothing(self):
        x, out, image = counting(3, 3), np.full((3, 3), 9, "float32"), counting(1, 2, 4, 4)
        frozen, endless = np.broadcast_to(out, (3, 3)), []
        endless.append(endless)

        def matmul(src=x, weights=x, **options):
            return lambda: brazen.matmul(src, weights, **{"out": out, **options})

        invalid = brazen.InvalidError
        rows = [
            (matmul([[1.0]]), TypeError, "src is a list; expected an array"),
            (matmul(weights=None), TypeError, "weights is a NoneType"),
            (matmul(x.astype("complex64")), TypeError, "src holds complex64"),
            (matmul(bias=x.astype("int16")), TypeError, "bias holds int16"),
            (matmul(x.astype("int64")), brazen.Error, "src.*s64"),
            (matmul(x.astype(">f4")), BufferError, "byte order"),
            (matmul(x[0]), invalid, r"src has the shape \(3,\)"),
            (matmul(weights=counting(4, 3)), invalid, r"^(?!descriptor).*3.*4"),
            (matmul(x[::-1]), invalid, "src.*stride"),
            (matmul(bias=counting(2)), invalid, "bias"),
            (matmul(x[:2]), invalid, r"out has the shape \(3, 3\), but the result has \(2, 3\)"),
            (matmul(out), invalid, "dst overlaps src"),
            (matmul(out=frozen), invalid, "read-only"),
            (matmul(dtype="f16"), TypeError, "out holds f32, but dtype is f16"),
            (matmul(dtype="real"), TypeError, "dtype is 'real'"),
            (matmul(dtype="bf16", out=None), TypeError, "numpy cannot make an array of bf16"),
            (matmul(math="fast"), invalid, "math is 'fast'; expected one of strict"),
            (matmul(biass=x), TypeError, "biass"),
            (matmul(post_ops="relu"), TypeError, "expected a list"),
            (matmul(post_ops=["gelu"]), invalid, r"post_ops\[0\] is 'gelu'.*gelu_erf"),
            (matmul(post_ops=("add", x)), invalid, r"written as \('add', y\)"),
            (matmul(post_ops=[x]), TypeError, r"post_ops\[0\] is an array"),
            (matmul(post_ops=["clip"]), invalid, "clip needs both"),
            (matmul(post_ops=[("tanh", 2)]), invalid, "tanh takes at most 0"),
            (matmul(post_ops=[("relu", x)]), TypeError, "alpha is an array; expected a number"),
            (matmul(post_ops=[("store", None)]), TypeError, r"post_ops\[0\] is a NoneType"),
            (matmul(post_ops=["sum"], out=None), invalid, "needs out"),
            (matmul(post_ops=["relu"] * 33), invalid, "33"),
            (matmul(post_ops=endless), ValueError, "nested too deeply"),
            (matmul(weights=brazen.Quantised(x, dtype="u4")), TypeError, "cannot be read as u4"),
            (lambda: brazen.reorder(out.T, out=out), invalid, "dst overlaps src"),
            (lambda: brazen.softmax(x, 2), invalid, "axis"),
            (lambda: brazen.softmax(x, 2**32), invalid, "axis is 4294967296"),
            (lambda: brazen.reorder(counting(*[1] * 13)), invalid, "13 dims"),
            (lambda: brazen.concat([x] * 65), invalid, "65"),
            (lambda: brazen.concat(x), TypeError, "srcs must be a list"),
            (lambda: brazen.pooling(image, "max", 5), invalid, "does not fit"),
            (lambda: brazen.pooling(image, "max", 2.0), TypeError, "kernel is 2.0"),
            (lambda: brazen.pooling(image, "max", 2, stride=0), invalid, "stride is 0"),
            (lambda: brazen.pooling(image, "max", (2, 2, 2)), invalid, "3 entries, for 2"),
            (lambda: brazen.lrn(image.astype("float64"), 3), brazen.UnsupportedError, "f64"),
        ]
        for call, error, message in rows:
            with self.subTest(message):
                references = sys.getrefcount(x)
                with self.assertRaisesRegex(error, message):
                    call()
                self.assertEqual(sys.getrefcount(x), references)
                assert_array_equal(out, 9)

    def test_a_cached_plan_checks_too(self):
        x, out = counting(4, 4), counting(4, 4)
        brazen.matmul(x, x, out=out)
        with self.assertRaisesRegex(ValueError, "dst overlaps src"):
            brazen.matmul(out, x, out=out)
        out.flags.writeable = False
        with self.assertRaisesRegex(ValueError, "read-only"):
            brazen.matmul(x, x, out=out)


class Surroundings(unittest.TestCase):
    def test_the_structs_are_the_headers(self):
        structs = {
            "brz_tensor": _structs.TensorStruct,
            "brz_post_op": _structs.PostOp,
            "brz_post_ops": _structs.PostOps,
            "brz_window": _structs.Window,
        }
        lines = ["#include <brazen/brazen.h>"]
        for name, value in vars(_structs).items():
            if isinstance(value, type) and hasattr(value, "KIND"):
                structs[value.__name__] = value
                lines.append(f'_Static_assert(BRZ_KIND_{name} == {value.KIND}, "");')
        for name, struct in structs.items():
            for field, ctype in struct._fields_:
                place = f"offsetof({name}, {field}) == {getattr(struct, field).offset}"
                size = f"sizeof(({name} *)0)->{field} == {ctypes.sizeof(ctype)}"
                lines.append(f'_Static_assert({place} && {size}, "{name}.{field}");')
        command = ["cc", "-fsyntax-only", f"-I{ROOT}/include", "-xc", "-"]
        subprocess.run(command, input="\n".join(lines), text=True, check=True)
        self.assertGreater(len(structs), 20)

    def test_nvrtc_is_found_in_a_wheel(self):
        with tempfile.TemporaryDirectory() as site:
            library = Path(site, "nvidia/cu13/lib/libnvrtc.so.13")
            library.parent.mkdir(parents=True)
            command = ["cc", "-shared", "-Wl,-soname,libnvrtc.so.13", "-o", library, "-xc", "-"]
            subprocess.run(command, input=b"int from_the_wheel;", check=True)
            program = f"""
import contextlib, ctypes, sys
sys.path.insert(0, {site!r})
from brazen import Error, _devices
with contextlib.suppress(Error):
    _devices.opened(_devices.from_dlpack(2, 0))
ctypes.CDLL("libnvrtc.so.13").from_the_wheel
"""
            settings = {**os.environ, "BRAZEN_NVRTC": ""}
            subprocess.run([sys.executable, "-c", program], env=settings, check=True)


if __name__ == "__main__":
    unittest.main()
