"""The host's time for a call through the Python package, for each library and device here.

It is that of a tiny matmul with a bias, a GELU and a residual, brz_run included: on a GPU the
launch, and on the CPU the work. With PyTorch on a GPU, that brz_run is also timed alone.
"""

import argparse
import ctypes
import importlib
import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import brazen
from racing import brazen as c

SIZE, CALLS, ROUNDS = 8, 200, 21


def libraries() -> Iterator[tuple[str, Callable[..., Any], Callable[[], object]]]:
    """A name, what makes an array of ones, and what waits for the device."""
    found = {
        name: importlib.import_module(name)
        for name in ("numpy", "torch", "cupy", "jax")
        if importlib.util.find_spec(name)
    }
    if numpy := found.get("numpy"):
        yield "NumPy, cpu", lambda *shape: numpy.ones(shape, "float32"), int
    if torch := found.get("torch"):
        yield "PyTorch, cpu", torch.ones, int
        if torch.cuda.is_available():
            yield "PyTorch, cuda", lambda *s: torch.ones(s, device="cuda"), torch.cuda.synchronize
    if cupy := found.get("cupy"):
        yield "CuPy", lambda *s: cupy.ones(s, "float32"), cupy.cuda.runtime.deviceSynchronize
    if jax := found.get("jax"):
        yield f"JAX, {jax.default_backend()}", lambda *s: jax.numpy.ones(s, "float32"), int


def microseconds(call: Callable[[], object], wait: Callable[[], object]) -> float:
    """Few enough calls in a row that none waits for room in the device's queue."""
    samples = []
    for _ in range(ROUNDS):
        wait()
        start = time.perf_counter()
        for _ in range(CALLS):
            call()
        samples.append((time.perf_counter() - start) / CALLS * 1e6)
    return statistics.median(samples)


def report(name: str, ones: Callable[..., Any], wait: Callable[[], object]) -> None:
    x, w, b, residual = ones(SIZE, SIZE), ones(SIZE, SIZE), ones(SIZE), ones(SIZE, SIZE)
    y = None if name.startswith("JAX") else ones(SIZE, SIZE)

    def time_of(out: Any) -> float:
        return microseconds(
            lambda: brazen.matmul(x, w, bias=b, post_ops=["gelu_erf", ("add", residual)], out=out),
            wait,
        )

    print(
        f"{name:14} {time_of(None):7.2f} us"
        + ("" if y is None else f"{time_of(y):7.2f} us with out")
    )


def report_bare_run(library: Path, ones: Callable[..., Any], wait: Callable[[], object]) -> None:
    """Through ctypes, less the time of a call through ctypes that does nothing."""
    device, square = c.Device(library, ""), c.matrix("f32", SIZE, SIZE)
    device.use_stream(0)
    tensors = {c.SRC: square, c.WEIGHTS: square, c.BIAS: c.matrix("f32", 1, SIZE), c.DST: square}
    post_ops = [c.PostOp(c.GELU_ERF), c.PostOp(c.ADD, operand=ctypes.pointer(square))]
    arrays = {slot: ones(SIZE, SIZE) for slot in (*tensors, c.post_op_slot(1))}
    matmul = c.Matmul(device, tensors, post_ops, "strict")
    run = matmul.bind({slot: array.data_ptr() for slot, array in arrays.items()})
    handle = ctypes.byref(ctypes.c_void_p())
    idle = microseconds(lambda: device.call("brz_cuda_stream_handle", device.stream, handle), wait)
    print(f"{'brz_run, cuda':14} {microseconds(run, wait) - idle:7.2f} us")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    default = Path(__file__).parents[1] / "build/libbrazen.so.0"
    parser.add_argument("--library", type=Path, default=default)
    options = parser.parse_args()
    for name, ones, wait in libraries():
        report(name, ones, wait)
        if name == "PyTorch, cuda":
            report_bare_run(options.library, ones, wait)


if __name__ == "__main__":
    main()
