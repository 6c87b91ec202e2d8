"""Races the network of examples/resnet50 against PyTorch's, with its batch norms folded too.

On a GPU both run in f16, channels last, as replayed graphs; on the CPU, in f32. The logits are
checked against PyTorch's in f32 first. It needs PyTorch and timm.
"""

import argparse
import copy
import ctypes as ct
import functools
import os
import statistics
import subprocess
import sys
import tempfile
import time
from collections.abc import Callable, Mapping
from pathlib import Path

import timm
import torch
from PIL import Image
from safetensors.torch import load_file, save_file
from torch.fx.experimental.optimization import fuse

from racing import timing
from racing.brazen import DTYPES

LAYERS, CLASSES, SIDE = 56, 1000, 224
ON_GPU = torch.cuda.is_available()
DEVICE, TYPE_NAME, TYPE = ("cuda", "f16", torch.half) if ON_GPU else ("cpu", "f32", torch.float)


class Network:
    """The example's, on PyTorch's current stream and tensors."""

    def __init__(self, build: Path, weights: Path, images: torch.Tensor) -> None:
        self.library = library = ct.CDLL(str(build / "libresnet50_network.so"))
        library.network_create.restype = ct.c_void_p
        library.network_layer_name.restype = library.network_layer_impl.restype = ct.c_char_p
        device, self.stream = ct.c_void_p(), ct.c_void_p()
        library.must(library.brz_device_open(DEVICE.encode(), ct.byref(device)))
        if ON_GPU:
            handle = ct.c_void_p(torch.cuda.current_stream().cuda_stream)
            library.must(library.brz_cuda_stream_wrap(device, handle, ct.byref(self.stream)))
        else:
            library.must(library.brz_stream_create(device, ct.byref(self.stream)))
        self.logits = torch.empty(len(images), CLASSES, device=DEVICE)
        model = os.fsencode(weights), DTYPES[TYPE_NAME], len(images)
        memory = ct.c_void_p(images.data_ptr()), ct.c_void_p(self.logits.data_ptr())
        self.handle = ct.c_void_p(library.network_create(device, self.stream, *model, *memory))

    def run(self, first: int = 0, end: int = LAYERS) -> torch.Tensor:
        self.library.network_run(self.handle, self.stream, first, end)
        return self.logits

    def label(self, layer: int) -> str:
        name = self.library.network_layer_name(self.handle, layer).decode()
        return f"{name:22} {self.library.network_layer_impl(self.handle, layer).decode()}"


def load_model(weights: Path) -> torch.nn.Module:
    """If the file does not exist, it is written with seeded random weights."""
    torch.manual_seed(0)
    model = timm.create_model("resnet50").eval()
    if weights.exists():
        model.load_state_dict(load_file(weights))
    else:
        for name, norm in model.named_modules():
            if isinstance(norm, torch.nn.BatchNorm2d):
                norm.weight.data.uniform_(*((0.1, 0.4) if name.endswith("bn3") else (0.5, 1.5)))
                norm.running_var.uniform_(0.5, 1.5)
                norm.running_mean.normal_(0, 0.1)
                norm.bias.data.normal_(0, 0.1)
        save_file(model.state_dict(), weights)
    return model.to(DEVICE)


def race(contestants: Mapping[str, Callable[[int], object]], rounds: int) -> dict[str, float]:
    if ON_GPU:
        return timing.race(contestants, 1, rounds)
    times: dict[str, list[float]] = {name: [] for name in contestants}
    for _ in range(rounds):
        for name, contestant in contestants.items():
            start = time.perf_counter()
            contestant(0)
            times[name].append((time.perf_counter() - start) * 1e6)
    return {name: statistics.median(samples) for name, samples in times.items()}


def profile(network: Network, replays: int = 9) -> None:
    """Each layer's share of a replayed graph, from the end of the layer before to its own."""
    graph, marker = torch.cuda.CUDAGraph(), torch.empty(1, device=DEVICE)
    graph.capture_begin()
    network.run()
    graph.capture_end()
    with torch.profiler.profile(activities=[torch.profiler.ProfilerActivity.CUDA]) as profiler:
        for layer in range(LAYERS):
            network.run(layer, layer + 1)
            marker.fill_(1)
        for _ in range(replays + 1):
            graph.replay()
        torch.cuda.synchronize()
    events = (e for e in profiler.events() if e.device_type == torch.autograd.DeviceType.CUDA)
    kernels = sorted(events, key=lambda event: event.time_range.end)
    markers = [i for i, kernel in enumerate(kernels) if "FillFunctor" in kernel.name]
    lasts = [-1] + [at - layer - 1 for layer, at in enumerate(markers)]
    ends, count = [kernel.time_range.end for kernel in kernels[markers[-1] + 1 :]], lasts[-1] + 1
    for layer in range(LAYERS):
        before, last = lasts[layer : layer + 2]
        starts = range(count, len(ends), count)
        share = statistics.median(ends[at + last] - ends[at + before] for at in starts)
        print(f"  {share:7.1f} us, {last - before} launches  {network.label(layer)}")


def first_results(build: Path, weights: Path, folder: Path) -> None:
    """The example's whole process, from an empty kernel cache and then from a warm one."""
    Image.effect_noise((500, 375), 64).save(folder / "image.jpg")
    settings = {**os.environ, "BRAZEN_CACHE_DIR": str(folder / "cache"), "BRAZEN_DEVICE": DEVICE}
    for cache in "an empty", "a warm":
        start = time.perf_counter()
        command = build / "resnet50", weights, folder / "image.jpg"
        subprocess.run(command, env=settings, check=True, capture_output=True)
        print(f"first result from {cache} cache: {time.perf_counter() - start:.2f} s")


def race_batch(options: argparse.Namespace, model: torch.nn.Module, batch: int) -> None:
    images = torch.randn(batch, SIDE, SIDE, 3, device=DEVICE, dtype=TYPE).permute(0, 3, 1, 2)
    network = Network(options.build, options.weights, images)
    torch.backends.cudnn.benchmark = False
    expected = model(images.float())
    torch.backends.cudnn.benchmark = True  # only the peer is worth cuDNN's search
    error = ((network.run() - expected).abs().max() / expected.abs().max()).item()
    print(f"batch {batch}, {TYPE_NAME}: logits are within {error:.1e} of the largest")
    if not error < (1e-2 if ON_GPU else 1e-4):
        sys.exit("resnet50.py: the logits are wrong")

    eager = fuse(copy.deepcopy(model)).to(dtype=TYPE, memory_format=torch.channels_last)
    contestants = {"brazen": lambda _: network.run()}
    for name in options.peers:
        peer = eager if name == "eager" else torch.compile(eager, dynamic=False, backend=name)
        start = time.perf_counter()
        peer(images)[0, 0].item()
        print(f"  first result of {name}: {time.perf_counter() - start:.1f} s")
        contestants[name] = functools.partial(lambda run, _: run(images), peer)
    times = race(contestants, options.rounds)
    for name, microseconds in times.items():
        print(f"  {name:14} {microseconds:9.1f} us  {microseconds / times['brazen']:.2f}")
    if options.profile:
        profile(network)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--build", type=Path, default=Path(__file__).parents[1] / "build")
    parser.add_argument("--weights", type=Path, help="a missing file is filled with random ones")
    parser.add_argument("--batches", type=int, nargs="*", default=[128, 1] if ON_GPU else [1])
    parser.add_argument("--rounds", type=int, default=21)
    peers = "eager, or back ends of torch.compile"
    parser.add_argument("--peers", nargs="*", default=["inductor", "eager"], help=peers)
    parser.add_argument("--profile", action="store_true", help="time each layer, on a GPU")
    parser.add_argument("--first-result", action="store_true", help="time the example's process")
    options = parser.parse_args()
    if options.profile and not ON_GPU:
        parser.error("--profile needs a GPU")
    options.build = options.build.resolve()
    torch.set_grad_enabled(False)
    torch.backends.cudnn.allow_tf32 = False
    if ON_GPU:
        torch.cuda.set_stream(torch.cuda.Stream())
    print(torch.cuda.get_device_name() if ON_GPU else "CPU", "PyTorch", torch.__version__)

    with tempfile.TemporaryDirectory() as folder:
        options.weights = options.weights or Path(folder) / "model.safetensors"
        model = load_model(options.weights)
        if options.first_result:
            first_results(options.build, options.weights, Path(folder))
        for batch in options.batches:
            race_batch(options, model, batch)


if __name__ == "__main__":
    main()
