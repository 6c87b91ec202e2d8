"""The host's time for a call through the Python package, for each library and device here.

It is that of a tiny matmul with a bias, a GELU and a residual, brz_run included: on a GPU the
launch, and on the CPU the work.
"""

import argparse
import importlib
import importlib.util
import statistics
import time
from collections.abc import Callable, Iterator
from typing import Any

import brazen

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


def main() -> None:
    argparse.ArgumentParser(description=__doc__).parse_args()
    for library in libraries():
        report(*library)


if __name__ == "__main__":
    main()
