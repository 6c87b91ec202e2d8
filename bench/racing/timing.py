"""Interleaved GPU timing: each contestant is captured in a graph, and they are replayed in turn."""

import random
import statistics
from collections.abc import Callable, Mapping

import torch

Contestant = Callable[[int], object]  # runs on the given set of buffers

_ROTATED_BYTES = 150_000_000  # three times the L2 cache
_MAX_SETS = 16
_MAX_RUNS_PER_GRAPH = 200

graph_ms = 12.0  # how long one timing lasts


def sets_for(problem_bytes: int) -> int:
    """How many sets of buffers to rotate through, so that none is still cached on its next turn."""
    return min(_MAX_SETS, -(-_ROTATED_BYTES // problem_bytes))


def _milliseconds(work: Callable[[], object]) -> float:
    start, end = torch.cuda.Event(enable_timing=True), torch.cuda.Event(enable_timing=True)
    start.record()
    work()
    end.record()
    end.synchronize()
    return float(start.elapsed_time(end))


def _capture(contestant: Contestant, sets: int) -> tuple[torch.cuda.CUDAGraph, int]:
    for index in range(sets):
        contestant(index)
    once = max(_milliseconds(lambda: contestant(0)), 0.01)
    runs = sets * max(1, min(_MAX_RUNS_PER_GRAPH, int(graph_ms / once)) // sets)
    graph = torch.cuda.CUDAGraph()
    # Unless each set's result is held, PyTorch writes them all to one buffer, which stays in L2.
    results: list[object] = [None] * sets
    graph.capture_begin()
    for index in range(runs):
        results[index % sets] = None
        results[index % sets] = contestant(index % sets)
    graph.capture_end()
    graph.replay()
    return graph, runs


def race(contestants: Mapping[str, Contestant], sets: int, rounds: int) -> dict[str, float]:
    """Median microseconds per run. The current stream must not be the default one."""
    graphs = {name: _capture(contestant, sets) for name, contestant in contestants.items()}
    times: dict[str, list[float]] = {name: [] for name in graphs}
    for _ in range(rounds):
        # On a power-limited card the clock depends on who ran before, so the order is shuffled.
        for name in random.sample(list(graphs), len(graphs)):
            graph, runs = graphs[name]
            times[name].append(_milliseconds(graph.replay) * 1e3 / runs)
    return {name: statistics.median(samples) for name, samples in times.items()}
