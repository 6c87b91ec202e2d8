"""A build for one vendor holds that vendor alone, and works.

Usage: vendor_build.py BUILD VENDOR DRIVERS, where DRIVERS is the folder of the test drivers.
"""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

RUNTIMES = {
    "NVIDIA": {"cuda", "opencl"},
    "INTEL": {"level_zero", "opencl"},
    "AMD": {"hip", "opencl"},
    "GENERIC": {"cuda", "hip", "level_zero", "opencl"},
    "NONE": set(),
}
# A played GPU and a recorded target of each vendor.
GPUS = {"NVIDIA": "sm_86", "INTEL": "dg2", "AMD": "AMD Instinct"}
TARGETS = {"NVIDIA": "sm_90a", "INTEL": "pvc", "AMD": "gfx942"}

build, vendor, drivers = Path(sys.argv[1]), sys.argv[2], sys.argv[3]


def run(*command, check=True, **settings):
    return subprocess.run(
        command, env={**os.environ, **settings}, capture_output=True, text=True, check=check
    )


def expect(what, got, wanted):
    if got != wanted:
        sys.exit(f"{vendor}: {what}: got {got}, expected {wanted}")


config = (build / "include/brazen/config.h").read_text()
chosen = set(re.findall(r"#define BRZ_GPU_(\w+) 1", config)) - {"ANY"}
expect("config.h", chosen, {vendor} - {"NONE"})

symbols = run("nm", build / "libbrazen.so").stdout
expect("undefined symbols", re.findall(r" U (brz_\w+)", symbols), [])
built = set(re.findall(r"brz_(cuda|hip|level_zero|opencl)_backend", symbols))
expect("runtimes", built, RUNTIMES[vendor])
expect("Hopper's kernel", "brz_sm90_contraction" in symbols, vendor == "NVIDIA")

known = run(build / "brazen", "explain", "--target=none", "--matmul", "1x1:1x1", check=False).stderr
expect("targets", {name for name in TARGETS if TARGETS[name] in known}, {vendor} & set(TARGETS))

played = {
    "OCL_ICD_VENDORS": f"{drivers}/vendors/",
    "TEST_CL_PLATFORMS": "sm_86,dg2,gfx942",
}
survey = json.loads(run(build / "brazen", "devices", "--json", "--runtime=opencl", **played).stdout)
admitted = {GPUS[name] for name in GPUS if vendor in (name, "GENERIC")}
expect("GPUs", {device["name"] for device in survey["devices"]}, admitted)

for device in ["cpu"] if vendor == "NONE" else ["cpu", "opencl"]:
    run(build / "brazen", "check", f"--device={device}", "--matmul", "33x65:65x17")
print(f"{vendor}: as expected")
