"""Holds the sources' includes to the layers of docs/architecture.md."""

import re
import unittest

from pages import ROOT

# What a folder of src/ may include beside itself and core/. A family in plan/ names the lists of
# its implementations, which is the one way back down.
MAY_INCLUDE = {
    "core": (),
    "math": (),
    "runtime": ("gpu/vendors.h", "jit/cache.h"),
    "jit": ("runtime/", "plan/chain.h", "plan/plan.h"),
    "plan": ("runtime/", "math/", "gpu/lists.h", "cpu/", "f64/f64.h"),
    "gpu": ("plan/", "jit/"),
    "cpu": ("plan/", "math/", "runtime/"),
    "f64": ("plan/", "jit/", "cpu/", "gpu/generic/"),
    "ops": ("plan/",),
}
VENDORS = ("gpu/nvidia/", "gpu/intel/", "gpu/amd/")


def includes():
    for path in sorted(ROOT.glob("src/**/*.[ch]")):
        for header in re.findall(r'^#include "(\w+/.*)"', path.read_text(), re.MULTILINE):
            yield path.relative_to(ROOT / "src").as_posix(), header


class Layers(unittest.TestCase):
    def test_no_include_runs_against_them(self):
        for source, header in includes():
            folder = source.split("/")[0]
            allowed = ("core/", f"{folder}/", *MAY_INCLUDE[folder])
            self.assertTrue(header.startswith(allowed), f"{source} includes {header}")

    def test_a_vendor_keeps_its_headers(self):
        for source, header in includes():
            for vendor in filter(header.startswith, VENDORS):
                self.assertTrue(source.startswith(vendor), f"{source} includes {header}")


if __name__ == "__main__":
    unittest.main()
