#!/usr/bin/env bash
# Holds the references against PyTorch in f64, gradients included.
#
# Usage: test-torch.sh BUILD. TORCH_PYTHON names a Python that has PyTorch.
set -euo pipefail
BRAZEN_BUILD=$(realpath "${1:?usage: test-torch.sh BUILD}")
export BRAZEN_BUILD
cd "$(dirname "$0")/.."

for python in "${TORCH_PYTHON:-python3}" build-deps/pytorch/bin/python; do
    # The packages in build-deps/python were built for another Python.
    if PYTHONPATH='' "$python" -c 'import torch' 2>/dev/null; then
        PYTHONPATH='' exec "$python" -B -m unittest discover --start-directory tests/torch
    fi
done
echo "SKIPPED: the references against PyTorch: there is no Python with torch" >&2
[[ ${CI:-} != true ]]
