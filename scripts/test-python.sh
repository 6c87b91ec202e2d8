#!/usr/bin/env bash
# Tests the Python package, brazen.torch and the examples against PyTorch, timm and transformers.
# They run on PyTorch's GPU if it has one.
#
# Usage: test-python.sh BUILD [TEST]..., such as test_torch.Training. TORCH_PYTHON names a Python
# that has those three. The examples get their weights from the model hub (650 MB), or with
# BRAZEN_REAL_MODELS=0 take random ones.
set -euo pipefail
BRAZEN_BUILD=$(realpath "${1:?usage: test-python.sh BUILD [TEST]...}")
shift
cd "$(dirname "$0")/.."
# Not build-deps/python, whose packages were built for another Python.
export BRAZEN_BUILD PYTHONPATH=$BRAZEN_BUILD/python:$PWD/tests/python
export BRAZEN_REAL_MODELS=${BRAZEN_REAL_MODELS:-1} HF_HUB_DISABLE_PROGRESS_BARS=1
# On a busy machine, the peers' threads spend minutes waiting for one another.
export OMP_NUM_THREADS=${OMP_NUM_THREADS:-1}
(($#)) || set -- test_package test_primitives test_gradients test_manual test_torch test_gpu test_examples

has_all='import importlib.util as u; exit(not all(map(u.find_spec, ["timm", "transformers"])))'
for python in "${TORCH_PYTHON:-python3}" build-deps/pytorch/bin/python; do
    if "$python" -c "$has_all" 2>/dev/null; then exec "$python" -m unittest "$@"; fi
done
echo "SKIPPED: the Python package against PyTorch: no Python has torch, timm and transformers" >&2
[[ ${CI:-} != true ]]
