"""What check, bench and explain print, and how they exit."""

import json
import os
import unittest
from pathlib import Path

from support import brazen, run, summary

CASES = Path(__file__).parents[1] / "cases"
# Of each file; 0 is all. Instrumented builds already see every case in its own test, and slowly.
REPLAYED = 5 if os.environ.get("BRAZEN_INSTRUMENTED") else 0

UNIMPLEMENTED = [
    "--matmul --dt=s32 4x4:4x4",
    "--eltwise --dt=u4 4",
]
SKIPPED = [
    "--matmul --runtime_dims_masks=1:0 4x4:4x4",
    "--matmul --stag=ab --wtag=ab --dtag=ab --runtime_dims_masks=2:0 4x4:4x4",
    "--matmul --encoding=:packed+0.5: 4x4:4x4",
    "--eltwise --alg=round --dt=f16 4",
    "--eltwise --alg=clip --alpha=1 --beta=0 4",
    "--eltwise --alg=relu_dst --alpha=-1 4",
    "--binary --inplace=true --ddt=f16 4:4",
    "--binary --inplace=true 1:4",
    "--binary --attr-post-ops=sum 1:4",
    "--reorder --attr-zero-points=src:common:1 4",
    "--reorder --oflag=zp_comp:1 4x4",
]


class Check(unittest.TestCase):
    def ends(self, arguments, status, last_line):
        result = brazen(f"check {arguments}")
        self.assertEqual((result.returncode, result.stdout.splitlines()[-1]), (status, last_line))

    def test_what_the_library_lacks_never_passes(self):
        for case in UNIMPLEMENTED:
            with self.subTest(case):
                self.ends(case, 1, summary(unimplemented=1))

    def test_invalid_cases_are_skipped(self):
        for case in SKIPPED:
            with self.subTest(case):
                self.ends(case, 0, summary(skipped=1))

    def test_a_case_that_the_library_refuses_fails(self):
        self.ends("--reorder --strides=:1x1 4x4", 1, summary(failed=1))

    def test_options(self):
        self.ends("--engine=cpu --no-guards --misalign=1 --reorder 4 0 5", 0, summary(passed=3))
        self.ends("--every-config --matmul --dt=f32,bf16 9x9:9x9", 0, summary(passed=2))

    def test_a_missing_device_is_not_bad_usage(self):
        result = brazen("check --device=cuda:99 --reorder 4")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("unavailable", result.stderr)

    def test_a_report_runs_its_case_again(self):
        text = "--reorder 4 --misalign=1 --tuning=choice=1 --sdt=f16 8"
        report = brazen("check --verbose --batch=-", stdin=text).stdout.splitlines()[1]
        self.assertEqual(
            report.split(" #")[0],
            "1:PASSED --tuning=choice=1 --misalign=1 --reorder --reset --sdt=f16 8",
        )
        again = brazen("check --verbose --batch=-", stdin=report.removeprefix("1:PASSED"))
        self.assertEqual(again.stdout.splitlines()[0][1:], report[1:])

    def test_the_log_replays_to_itself(self):
        for path in [*CASES.glob("*.txt"), *CASES.glob("wide/*.txt")]:
            with self.subTest(path.name):
                arguments = ["check", f"--sample={REPLAYED}", f"--batch={path}"]
                log = brazen(arguments, BRAZEN_VERBOSE="1").stderr
                lines = "\n".join(dict.fromkeys(log.splitlines()))
                replay = brazen("check --batch=-", stdin=lines, BRAZEN_VERBOSE="1")
                self.assertEqual(replay.returncode, 0, replay.stdout + replay.stderr)
                self.assertEqual(set(replay.stderr.splitlines()), set(log.splitlines()))


class Bench(unittest.TestCase):
    def test_json(self):
        problem = '32x48:48x16n"a\\b\té"'
        result = brazen(
            ["bench", "--json", "--max-ms-per-prb=1", "--matmul", "--dt=f32,f16", problem]
        )
        rows = [json.loads(line) for line in result.stdout.splitlines()]
        self.assertEqual((result.returncode, len(rows)), (0, 2))
        for row, (dtype, width) in zip(rows, [("f32", 4), ("f16", 2)], strict=True):
            self.assertEqual(row["problem"], f"--matmul --reset --dt={dtype} {problem}")
            self.assertEqual((row["device"], row["compiles"]), ("cpu", 0))
            self.assertTrue(row["impl"].startswith("cpu"))
            self.assertGreater(row["create_us"], 0)
            nanoseconds = 1000 * row["time_us"]
            self.assertAlmostEqual(row["gflops"] * nanoseconds / (2 * 32 * 48 * 16), 1, 4)
            elements = 32 * 48 + 48 * 16 + 32 * 16
            self.assertAlmostEqual(row["gbps"] * nanoseconds / (width * elements), 1, 4)

    def test_it_replays_a_log(self):
        case = "--binary --attr-post-ops=sum+mul:f32:host_scalar+store:f16 64x64:1x64"
        line = brazen(f"check {case}", BRAZEN_VERBOSE="1").stderr.splitlines()[0]
        result = brazen("bench --max-ms-per-prb=1 --batch=-", stdin=line)
        self.assertEqual(result.returncode, 0, result.stderr)
        self.assertIn(line.split(" #")[0], result.stdout.splitlines()[-1])

    def test_other_reports_stay_out_of_the_json(self):
        result = brazen("bench --json --matmul --dt=s32 4x4:4x4")
        self.assertEqual((result.returncode, result.stdout), (1, ""))
        self.assertIn("UNIMPLEMENTED", result.stderr)


class Explain(unittest.TestCase):
    def test_each_case_in_order(self):
        result = brazen("explain --matmul 8x8:8x8 --reorder --ddt=f16,s8 8")
        lines = result.stdout.splitlines()
        self.assertEqual(result.returncode, 0)
        self.assertEqual(
            [line for line in lines if not line.startswith(" ")],
            [
                "--matmul --reset 8x8:8x8",
                "--reorder --reset --ddt=f16 8",
                "--reorder --reset --ddt=s8 8",
            ],
        )
        self.assertIn("contraction: cpu", lines[1])

    def test_a_kept_kernel_that_spills_fails(self):
        for spill, status in [(0, 0), (24, 1)]:
            with self.subTest(spill):
                trace = f"  kernel probe: 255 registers, {spill} spill bytes, 0 stack bytes\n"
                result = run("tests/sabotaged_brazen", "explain --reorder 8", TRACE=trace)
                self.assertEqual(result.returncode, status)
                self.assertEqual("0:FAILED" in result.stdout, status == 1)

    def test_targets(self):
        self.assertEqual(brazen("explain --target=sm_1 --reorder 8").returncode, 2)
        self.assertEqual(brazen("explain --target=sm_90a --device=cpu --reorder 8").returncode, 2)


if __name__ == "__main__":
    unittest.main()
