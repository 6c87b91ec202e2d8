"""The examples, on seeded random weights, or with BRAZEN_REAL_MODELS=1 on the hub's."""

import contextlib
import io
import json
import os
import re
import subprocess
import sys
import tempfile
from pathlib import Path
from unittest import mock

import numpy as np
import timm
import torch
from huggingface_hub import snapshot_download
from PIL import Image
from safetensors.torch import load_file, save_file
from support import BUILD, DEVICE, ROOT, TestCase

sys.path += [str(ROOT / "bench"), str(ROOT / "examples")]
import gpt2

from resnet50 import load_model

IS_REAL = os.environ.get("BRAZEN_REAL_MODELS") == "1"


def run(*command):
    settings = {**os.environ, "BRAZEN_DEVICE": DEVICE}
    return subprocess.run(command, env=settings, capture_output=True, text=True, timeout=300)


class InFolder(TestCase):
    @classmethod
    def setUpClass(cls):
        cls.folder = Path(cls.enterClassContext(tempfile.TemporaryDirectory()))


class ResNet50(InFolder):
    @classmethod
    def setUpClass(cls):
        super().setUpClass()
        cls.models = cls.folder
        if IS_REAL:
            name = "timm/resnet50.a1_in1k"
            cls.models = Path(snapshot_download(name, allow_patterns="model.safetensors"))
        cls.weights = cls.models / "model.safetensors"
        cls.model = load_model(cls.weights)

    def picture(self, name, size):
        coarse = np.random.default_rng(0).integers(256, size=(9, 9, 3), dtype="uint8")
        Image.fromarray(coarse).resize(size, Image.Resampling.BICUBIC).save(self.folder / name)
        return self.folder / name

    def test_logits_are_timms(self):
        # The first two need no resizing. For the third, the two bicubic filters round differently.
        sizes = {"wide.png": (300, 235), "tall.png": (235, 241), "large.png": (640, 480)}
        paths = [self.picture(name, size) for name, size in sizes.items()]
        labels = self.folder / "labels.txt"
        labels.write_bytes("".join(f"né {i}\r\n" for i in range(1000)).encode("utf-8-sig"))
        result = run(BUILD / "resnet50", "--top=1000", f"--labels={labels}", self.models, *paths)
        self.assertEqual(result.returncode, 0, result.stderr)
        rows = re.findall(r"class +(\d+) +logit +(\S+)  (.*)\n", result.stdout)
        self.assertEqual([label for _, _, label in rows], [f"né {i}" for i, _, _ in rows])
        got = torch.full((3, 1000), torch.nan)
        for at, (number, logit, _) in enumerate(rows):
            got[at // 1000, int(number)] = float(logit)

        prepare = timm.data.create_transform(224, interpolation="bicubic", crop_pct=0.95)
        with torch.no_grad():
            images = torch.stack([prepare(Image.open(path)) for path in paths])
            expected = self.model(images.to(DEVICE)).cpu()
        self.assert_near(got[:2], expected[:2], 1e-5 if DEVICE == "cpu" else 5e-3)
        self.assert_near(got[2], expected[2], 5e-2)
        print("ResNet-50's logits are within", (got - expected).abs().amax(1).tolist())

    def test_bad_files_are_named(self):
        whole, bad = self.weights.read_bytes(), self.folder / "bad.safetensors"
        image, stem = self.picture("small.jpg", (9, 7)), torch.zeros(64, 3, 7, 7)
        norm = {name: t for name, t in load_file(self.weights).items() if name.startswith("bn1")}
        rows = [
            (b"", "is truncated"),
            (whole[:100], "is truncated: it ends inside its table"),
            (whole[:-1], "is truncated: it ends before"),
            (b"version https://git-lfs.github.com/spec/v1\n", "is not a safetensors file"),
            (whole[:20] + b"\0" + whole[21:100_000], "has a damaged table"),
            (norm, "has no tensor conv1.weight"),
            (norm | {"conv1.weight": stem.half()}, "conv1.weight holds F16"),
            (norm | {"conv1.weight": stem[:32]}, r"conv1.weight has the shape \[32, 3, 7, 7\]"),
        ]
        for content, message in rows:
            with self.subTest(message):
                bad.write_bytes(content) if isinstance(content, bytes) else save_file(content, bad)
                result = run(BUILD / "resnet50", bad, image)
                self.assertEqual((result.returncode, result.stdout), (1, ""))
                self.assertRegex(result.stderr, f"bad.safetensors.*{message}")
        result = run(BUILD / "resnet50", self.weights, bad)
        self.assertIn("bad.safetensors cannot be read as an image", result.stderr)


class Gpt2(InFolder):
    def test_fifty_greedy_tokens_are_transformers(self):
        from transformers import GPT2Config, GPT2LMHeadModel

        prompt = [36235, 39141, 18765, 1143, 326, 9061, 561, 530, 1110, 1716]
        if IS_REAL:
            folder = gpt2.model_folder("openai-community/gpt2")
            peer = GPT2LMHeadModel.from_pretrained(folder)
        else:  # with weights large enough that the context decides each token
            folder, peer = self.folder, GPT2LMHeadModel(GPT2Config(initializer_range=0.06)).eval()
            peer.save_pretrained(folder)
        ids = torch.tensor([prompt], device=DEVICE)
        expected = peer.to(DEVICE).generate(ids, max_new_tokens=50, do_sample=False)[0].tolist()
        got = list(gpt2.Gpt2(folder, DEVICE, torch.float32).generate(prompt, 50))
        self.assertEqual(prompt + got, expected)
        self.assertEqual(len(got), 50)
        self.assertGreater(len(set(got)), 10)

        if IS_REAL:
            text = "Alan Turing theorized that computers would one day become"
            with (
                mock.patch("sys.argv", ["gpt2.py", "--tokens=4", text]),
                contextlib.redirect_stdout(io.StringIO()) as printed,
            ):
                gpt2.main()
            self.assertEqual(printed.getvalue(), f"{text} the most powerful machines\n")

    def test_bad_input_is_named(self):
        config = {"n_embd": 4, "n_head": 1, "n_layer": 1, "n_positions": 8, "vocab_size": 3}
        folder = self.folder / "bad"
        folder.mkdir()
        (folder / "config.json").write_text(json.dumps(config))
        weights = folder / "model.safetensors"
        save_file({"wte.weight": torch.zeros(3, 4)}, weights)
        model = gpt2.Gpt2(folder, DEVICE, torch.float32)
        with self.assertRaisesRegex(ValueError, "has no tensor wpe.weight"):
            next(model.generate([1], 1))
        with self.assertRaisesRegex(ValueError, "has room for 8"):
            next(model.generate([1], 8))
        weights.write_bytes(weights.read_bytes()[:-1])
        with self.assertRaisesRegex(ValueError, "model.safetensors is truncated"):
            gpt2.Gpt2(folder, DEVICE, torch.float32)


class TensorParallel(TestCase):
    def test_two_ranks_with_uneven_shares(self):
        torchrun = sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2"
        loopback = "--rdzv-backend=c10d", "--rdzv-endpoint=127.0.0.1:0", "--local-addr=127.0.0.1"
        sizes = "--tokens=9", "--width=40", "--hidden=101"
        example = ROOT / "examples/tensor_parallel.py"
        result = run("env", "GLOO_SOCKET_IFNAME=lo", *torchrun, *loopback, example, *sizes)
        self.assertEqual(result.returncode, 0, result.stderr)
        differences = dict(re.findall(r"rank (\d) of 2.* is (\S+)", result.stdout))
        self.assertEqual(set(differences), {"0", "1"})
        self.assertLess(max(map(float, differences.values())), 1e-5)
