#!/bin/sh
# Runs one test file with the first Python that has what it imports.
needs=unittest
if grep -q '^import numpy' "$1"; then needs=numpy; fi
for python in python3 /usr/bin/python3; do
    if "$python" -c "import $needs" 2>/dev/null; then exec "$python" -B "$1"; fi
done
if [ "${CI:-}" = true ]; then
    echo "FAILED: CI excuses only the lack of a GPU: there is no python3 with $needs"
    exit 1
fi
echo "SKIPPED: there is no python3 with $needs"
exit 77
