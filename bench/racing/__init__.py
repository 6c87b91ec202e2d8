"""The parts of bench/race.py. Only `matmul` and `timing` need PyTorch."""
