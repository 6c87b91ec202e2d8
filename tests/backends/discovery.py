"""`brazen devices` over the test drivers. Usage: discovery.py BUILD [unittest options]"""

import json
import os
import subprocess
import sys
import tempfile
import unittest
from pathlib import Path

BUILD = Path(sys.argv.pop(1)).resolve()
DRIVERS = BUILD / "tests" / "backends"
ZE_DRIVER = DRIVERS / "libtest_ze_driver.so"
ZE_DEAD_DRIVER = DRIVERS / "libtest_ze_dead_driver.so"


class Discovery(unittest.TestCase):
    def setUp(self):
        # The Level Zero test driver needs a CPU OpenCL runtime beside the one that plays GPUs.
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.vendors = Path(folder.name)
        installed = Path(os.environ.get("OCL_ICD_VENDORS", "/etc/OpenCL/vendors"))
        for icd in [*installed.glob("pocl*.icd"), DRIVERS / "vendors" / "test.icd"]:
            (self.vendors / icd.name).write_text(icd.read_text())

    def brazen(self, *arguments, **settings):
        environment = {
            **os.environ,
            "BRAZEN_DEVICE": "",
            "CUDA_VISIBLE_DEVICES": "",
            "ROCM_PATH": str(DRIVERS / "rocm"),
            "TEST_HIP_DEVICES": "",
            "OCL_ICD_VENDORS": f"{self.vendors}/",
            "ZE_ENABLE_ALT_DRIVERS": str(ZE_DEAD_DRIVER),
            **settings,
        }
        environment.pop("OCL_ICD_FILENAMES", None)
        command = [BUILD / "brazen", "devices", *arguments]
        return subprocess.run(command, env=environment, capture_output=True, text=True, check=False)

    def survey(self, *arguments, **settings):
        result = self.brazen("--json", *arguments, **settings)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        found = json.loads(result.stdout)
        devices = {device["id"]: device for device in found["devices"]}
        return devices, {runtime["name"]: runtime for runtime in found["runtimes"]}

    def level_zero(self, drivers):
        if not ZE_DRIVER.exists():
            self.skipTest("this build lacks Level Zero")
        return {"ZE_ENABLE_ALT_DRIVERS": str(ZE_DRIVER), "TEST_ZE_DRIVERS": drivers}

    def test_with_no_device_each_runtime_says_why(self):
        for icd in self.vendors.iterdir():
            icd.unlink()
        devices, runtimes = self.survey()
        self.assertEqual(list(devices), ["cpu"])
        self.assertTrue(devices["cpu"]["default"])
        table = self.brazen().stdout
        for name in ("cuda", "hip", "level_zero", "opencl"):
            self.assertEqual(runtimes[name]["count"], 0)
            self.assertRegex(runtimes[name]["error"], "install|check|left it out")
            self.assertIn(f"\n{name}: {runtimes[name]['error']}\n", table)

    def test_bad_usage_names_the_token(self):
        for token in ("--jsn", "--runtime=metal", "--type=fpga", "cuda"):
            result = self.brazen(token)
            self.assertEqual((result.returncode, result.stdout), (2, ""))
            self.assertRegex(result.stderr, f"'{token}'.*expected")

    def test_a_bad_default_is_reported_with_the_list(self):
        table = self.brazen(BRAZEN_DEVICE="cpu:3").stdout
        self.assertRegex(table, r"(?m)^cpu +cpu ")
        self.assertIn("no default: BRAZEN_DEVICE: cpu:3 was asked for, but there is 1", table)

    def test_opencl_ranks_its_devices_and_skips_a_failing_platform(self):
        played = {"TEST_CL_PLATFORMS": "lnl,dg2-layer,broken,dg2"}
        devices, runtimes = self.survey("--runtime=opencl", "--type=gpu", **played)
        names = [device["name"] for device in devices.values()]
        self.assertEqual(names, ["dg2", "dg2-layer", "lnl"])
        self.assertEqual(list(runtimes), ["opencl"])
        self.assertRegex(runtimes["opencl"]["skipped"][0], "^broken: .*CL_OUT_OF_RESOURCES")
        self.assertIn("CL_DEVICE_NOT_AVAILABLE", devices["opencl:0"]["error"])

        # None of those opens, so the CPU engine is the default.
        devices, _ = self.survey("--type=cpu", **played)
        self.assertEqual([name for name in devices if devices[name]["default"]], ["cpu"])

    def test_other_vendors_through_opencl(self):
        devices, _ = self.survey("--verbose", TEST_CL_PLATFORMS="gfx942,sm_86")
        found = {device["name"]: device for device in devices.values()}
        self.assertEqual(found["AMD Instinct"]["architecture"], "gfx942")
        self.assertEqual(found["AMD Instinct"]["hardware"]["subgroup_sizes"], "64")
        self.assertEqual(found["sm_86"]["family"], "Ampere")
        self.assertIn("tf32", found["sm_86"]["hardware"]["matrix_types"])

    def test_level_zero_counts_across_drivers(self):
        played = self.level_zero("mtl+npu,broken,lost+pvc")
        played["ZE_ENABLE_ALT_DRIVERS"] = f"{ZE_DEAD_DRIVER},{ZE_DRIVER}"
        devices, runtimes = self.survey("--runtime=level_zero", **played)
        self.assertEqual([device["family"] for device in devices.values()], ["MTL", "PVC"])
        self.assertEqual([device["error"] for device in devices.values()], [None, None])
        self.assertTrue(devices["level_zero:1"]["default"], "discrete comes before integrated")
        self.assertEqual(devices["level_zero:1"]["name"], 'Test "pvc"')
        reasons = "\n".join(runtimes["level_zero"]["skipped"])
        self.assertRegex(reasons, "neither a GPU.*\n.*INSUFFICIENT_PERMISSIONS.*\n.*DEVICE_LOST")

    def test_legacy_init(self):
        played = self.level_zero("dg2,bmg")
        for arguments, quirks in ((["--legacy-init"], "no-new-init"), ([], "old-api")):
            _, runtimes = self.survey(*arguments, TEST_QUIRKS=quirks, **played)
            self.assertEqual(runtimes["level_zero"]["count"], 2)

    def test_one_gpu_through_two_runtimes_is_the_default_once(self):
        played = {**self.level_zero("dg2"), "TEST_CL_PLATFORMS": "bmg,dg2"}
        devices, _ = self.survey("--type=gpu", **played)
        self.assertEqual([name for name in devices if devices[name]["default"]], ["level_zero:0"])
        twins = {device["name"]: device["same_as"] for device in devices.values()}
        self.assertEqual(twins, {'Test "dg2"': None, "bmg": None, "dg2": "level_zero:0"})
        self.assertIn("same GPU as level_zero:0", self.brazen(**played).stdout)

    def test_hip_and_opencl_are_matched_by_pci_address(self):
        if not (DRIVERS / "rocm").exists():
            self.skipTest("the HIP test library was not built")
        devices, _ = self.survey(TEST_HIP_DEVICES="gfx942", TEST_CL_PLATFORMS="gfx942")
        self.assertTrue(devices["hip:0"]["default"])
        self.assertEqual(devices["opencl:0"]["same_as"], "hip:0")

    def test_verbose_has_every_section(self):
        played = self.level_zero("dg2")
        devices, _ = self.survey("--verbose", **played)
        table = self.brazen("--verbose", **played).stdout
        for section in ("driver", "device", "compute", "memory", "memory_access", "cache", "image"):
            self.assertIn(section, devices["level_zero:0"])
            self.assertIn(section, devices["opencl:0"])
            self.assertIn(f"\n  {section}\n", table)
        gpu = devices["level_zero:0"]
        self.assertEqual(gpu["driver"]["api_version"], "Level Zero 1.12")
        self.assertEqual(gpu["memory_access"]["device"], "rw atomic")
        self.assertEqual(gpu["memory_bytes"], 4 << 30)
        self.assertTrue(gpu["hardware"]["native_binaries"])


if __name__ == "__main__":
    outcome = unittest.main(exit=False).result
    for reason in sorted({reason for _, reason in outcome.skipped}):
        print(f"SKIPPED: {reason}")
    sys.exit(not outcome.wasSuccessful())
