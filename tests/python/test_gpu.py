"""Streams, graphs and each library's arrays, on a GPU."""

import gc
import importlib.util
import unittest
from unittest import mock

import numpy as np
import torch
from support import DEVICE, TestCase, exact, random

import brazen

DELAY_CYCLES = 100_000_000


def needs(module):
    has_it = DEVICE == "cuda" and importlib.util.find_spec(module)
    return unittest.skipUnless(has_it, f"needs {module} and a GPU")


@needs("torch")
class PyTorch(TestCase):
    def test_work_joins_the_current_stream_without_waiting(self):
        x, w = torch.zeros(64, 64, device=DEVICE), torch.ones(64, 64, device=DEVICE)
        stream = torch.cuda.Stream()
        with torch.cuda.stream(stream):
            brazen.matmul(x, w)
            x.zero_()
            torch.cuda.synchronize()
            torch.cuda._sleep(DELAY_CYCLES)
            x.fill_(1)
            y = brazen.matmul(x, w)
            self.assertFalse(stream.query())
            self.assertTrue((y == 64).all())

    def test_a_graph_with_scratch_outlives_the_cache(self):
        # Rows that are not aligned are copied into scratch.
        x, w = random(130, 77, dtype=torch.half), random(77, 90, dtype=torch.half)
        brazen.matmul(x, w)
        graph = torch.cuda.CUDAGraph()
        with torch.cuda.graph(graph):
            y = brazen.matmul(x, w)
        with mock.patch.object(brazen._plans, "CACHE_SIZE", 1):
            brazen.eltwise(random(3), "relu")
        gc.collect()
        for _ in range(2):
            x.normal_()
            graph.replay()
            self.assert_near(y, torch.mm(*exact(x, w)), 5e-4)

    def test_devices_must_agree(self):
        with self.assertRaisesRegex(ValueError, "weights is on cpu, but src is on cuda:0"):
            brazen.matmul(random(2, 2), torch.ones(2, 2))


@needs("cupy")
class CuPy(TestCase):
    def setUp(self):
        self.cupy = importlib.import_module("cupy")

    def test_results_are_its_own_arrays(self):
        x, w = np.random.default_rng(0).random((2, 3, 5, 5), "float32")
        got = brazen.matmul(self.cupy.array(x).transpose(0, 2, 1), self.cupy.array(w))
        self.assertIsInstance(got, self.cupy.ndarray)
        np.testing.assert_allclose(got.get(), x.mT @ w, rtol=1e-5)

    def test_work_joins_the_current_stream_and_its_graph(self):
        x, y = self.cupy.zeros(64, "float32"), self.cupy.zeros(64, "float32")
        brazen.binary(x, "add", 1, out=y)
        x.fill(0)
        self.cupy.cuda.runtime.deviceSynchronize()
        with self.cupy.cuda.Stream(non_blocking=True) as stream:
            with torch.cuda.stream(torch.cuda.ExternalStream(stream.ptr)):
                torch.cuda._sleep(DELAY_CYCLES)
            x.fill(1)
            brazen.binary(x, "add", 1, out=y)
            self.assertFalse(stream.done)
            self.assertEqual(y.get().tolist(), [2] * 64)

            stream.begin_capture()
            brazen.binary(y, "add", 1, out=y)
            graph = stream.end_capture()
            for _ in range(3):
                graph.launch()
            self.assertEqual(y.get().tolist(), [5] * 64)

    def test_libraries_must_agree(self):
        with self.assertRaisesRegex(TypeError, "weights is from cupy and src from torch"):
            brazen.matmul(random(2, 2), self.cupy.ones((2, 2), "float32"))


@unittest.skipUnless(importlib.util.find_spec("jax"), "needs jax")
class Jax(TestCase):
    def setUp(self):
        self.jnp = importlib.import_module("jax.numpy")

    def test_pending_inputs_and_fresh_results(self):
        ones = self.jnp.ones((1024, 1024), "bfloat16")
        results = [brazen.matmul(ones @ ones * i, ones[:, :8], dtype="f32") for i in range(4)]
        for i, result in enumerate(results):
            self.assertEqual((type(result), result.device), (type(ones), ones.device))
            self.assertTrue((result == i * 2**20).all())

    def test_its_arrays_are_not_written(self):
        x = self.jnp.ones(3)
        with self.assertRaisesRegex(ValueError, "read-only"):
            brazen.eltwise(x, "exp", out=x)

    def test_a_type_that_it_would_narrow(self):
        with self.assertRaisesRegex(TypeError, "float64"), self.assertWarns(UserWarning):
            brazen.eltwise(self.jnp.ones(3), "exp", dtype="f64")
