"""benchdnn's syntax, and what a mistake in it is told."""

import json
import tempfile
import unittest
from pathlib import Path

from support import brazen

# The arguments of `brazen check`, and the words of the complaint.
MISTAKES = [
    ("", "expected a problem"),
    ("4x4:4x4", "'4x4:4x4': expected an option of this command, or first a driver"),
    ("--matmul --dtype=f32", "'--dtype=f32': expected an option of this command or of --matmul"),
    ("--matmul --json 4x4:4x4", "'--json': expected an option"),
    ("--matmul --dt", "'--dt': expected --dt=VALUE"),
    ("--matmul --dt=f32,f33", "'--dt=f32,f33': expected a type such as f32"),
    ("--matmul --dt=f32:f32", "expected one value, or three"),
    ("--matmul --stag=aab", "expected a tag such as"),
    ("--matmul --stag=aB", "expected a tag such as"),
    ("--matmul --stag=ab 2x4x4:2x4x4", "'2x4x4:2x4x4': src: expected a tag for 3 dims, not 'ab'"),
    ("--matmul --strides=4x1x1:: 4x4:4x4", "src: expected 2 strides, not 3"),
    ("--matmul 4x5:6x4", "'4x5:6x4': expected one K, not 5 and 6"),
    ("--matmul 2x4x4:3x4x4", "expected batch dims that are equal or 1"),
    ("--matmul 4x4:4x4:4x5", "expected dst's dims"),
    ("--matmul 4x4", "expected a problem such as 64x32:32x128"),
    ("--matmul 4x-4:4x4", "whole numbers joined by x, not '4x-4'"),
    ("--reorder 99999999999999999999", "whole numbers"),
    ("--reduction 9999999999x9999999999:1x1", "expected at most 2^60 elements"),
    ("--reorder 9999999999x9999999999", "expected at most 2^60 elements"),
    ("--matmul --attr-post-ops=relu+gelu", "expected a post-op such as relu"),
    ("--matmul --attr-post-ops=add", "expected ALGORITHM:DT"),
    ("--matmul --attr-post-ops=add:f32:per_row", "expected a mask"),
    ("--matmul --attr-post-ops=linear:0.5f", "expected an f32 number, not '0.5f'"),
    ("--matmul --attr-post-ops=" + "+".join(["relu"] * 33), "expected at most 32 post-ops"),
    ("--matmul --attr-fpmath=fast", "expected one of strict, tf32, f16, bf16, any, not 'fast'"),
    ("--eltwise --alg=add", "expected an algorithm such as relu"),
    ("--binary 4x3:4x2", "expected dims that are equal or 1"),
    ("--matmul --match=(", "expected a regular expression"),
    ("--sample=some", "'--sample=some': expected a whole number"),
    ("--tuning=speed=11", "'--tuning=speed=11': tuning has 'speed=11'"),
    ("--misalign=1000", "expected at most 256 elements"),
    ("--start=9 --reorder 4", "expected --start"),
    ("--device=tpu --reorder 4", 'unknown device "tpu"'),
    ("--matmul --batch=no/such/file", "'--batch=no/such/file': cannot open no/such/file"),
    ("--matmul --batch=.", "cannot read .: Is a directory"),
]


class Syntax(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.folder = Path(folder.name)

    def batch(self, name, content):
        path = self.folder / name
        path.parent.mkdir(exist_ok=True)
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return f"--batch={path}"

    def listed(self, arguments, **options):
        result = brazen(f"check --list {arguments}", **options)
        self.assertEqual((result.returncode, result.stderr), (0, ""))
        return [line.split("--reset ")[1] for line in result.stdout.splitlines()]

    def refused(self, arguments, words):
        result = brazen(f"check {arguments}")
        self.assertEqual((result.returncode, result.stdout), (2, ""))
        self.assertIn(words, result.stderr)

    def test_mistakes(self):
        for arguments, words in MISTAKES:
            with self.subTest(arguments):
                self.refused(arguments, words)

    def test_commands(self):
        self.assertIn("brazen check", brazen("--help").stdout)
        self.assertEqual(brazen("").returncode, 2)
        result = brazen("chekc")
        self.assertEqual(result.returncode, 2)
        self.assertIn("'chekc': expected devices, check, bench or explain", result.stderr)

    def test_a_mistake_names_its_file_and_line_before_anything_runs(self):
        self.batch("inner", "4x4\n# a comment\n\n--sdt=f16,\\\n  f17\n")
        outer = self.batch("outer", "--reorder 8x8\n--batch=inner\n")
        self.refused(outer, f"{self.folder}/inner:4: '--sdt=f16,f17': expected a type")

    def test_broken_files(self):
        self.refused(self.batch("loop", "--batch=loop"), f"{self.folder}/loop includes itself")
        self.batch("pong", "--batch=./ping")
        self.refused(self.batch("ping", "--batch=pong"), f"{self.folder}/ping includes itself")
        self.refused(self.batch("wide", "--reorder 4".encode("utf-16")), "as in UTF-16")
        self.refused(
            self.batch("cut", "--reorder --sdt=f32,\\"), "cut:1: '--sdt=f32,': expected more"
        )

    def test_limits(self):
        for level in range(40):
            self.batch(f"deep{level}", f"--batch=deep{level + 1}")
            self.batch(f"wide{level}", f"--batch=wide{level + 1} " * 2 * (level < 30))
        self.refused(f"--batch={self.folder}/deep0", "nest over 32 deep")
        self.refused(f"--batch={self.folder}/wide0", "included over 100000 times")
        values = ",".join(map(str, range(1, 102)))
        self.refused(
            f"--eltwise --alpha={values} --beta={values} --mb={values} 4",
            "'4': its options' lists make 1030301 cases; the most is 1000000",
        )

    def test_a_problem_larger_than_memory(self):
        for command in ("check", "bench"):
            for problem in ("--eltwise 1048576x1048576", "--reorder --strides=1099511627776: 2"):
                result = brazen(f"{command} {problem}")
                self.assertEqual(result.returncode, 1)
                self.assertRegex(result.stdout + result.stderr, r"it needs \d+.0 GiB, and cpu has")

    def test_names_stay_text_in_json(self):
        name = b'"\\\x01\xc3\xa9\xe9\xed\xa0\x80"'
        result = brazen([b"bench", b"--json", b"--max-ms-per-prb=1", b"--eltwise", b"4096n" + name])
        self.assertTrue(
            json.loads(result.stdout)["problem"].endswith(name.decode(errors="replace"))
        )

    def test_product_defaults_and_reset(self):
        self.assertEqual(
            self.listed("--reorder --sdt=f16,s8 --attr-post-ops=,relu 1 --sdt= 2 --reset 3"),
            [
                "--sdt=f16 1",
                "--sdt=f16 --attr-post-ops=relu 1",
                "--sdt=s8 1",
                "--sdt=s8 --attr-post-ops=relu 1",
                "2",
                "--attr-post-ops=relu 2",
                "3",
            ],
        )

    def test_state_flows_through_nested_files(self):
        self.batch("sub/shapes", "2x2 --ddt=u8")
        outer = self.batch("sub/outer", "--sdt=s8 --batch=shapes")
        self.assertEqual(
            self.listed(f"--reorder {outer} 3x3"), ["--sdt=s8 2x2", "--sdt=s8 --ddt=u8 3x3"]
        )

    def test_comments_continuations_and_match(self):
        text = '--match=.*keep.* # 9x9\n--sdt=f16, \\\n bf16\n1n"keep#1" 2n"drop" --reset 3 #4'
        self.assertEqual(
            self.listed("--reorder --batch=-", stdin=text),
            ['--sdt=f16 1n"keep#1"', '--sdt=bf16 1n"keep#1"', "3"],
        )

    def test_files_as_editors_save_them(self):
        clean = "--reorder\n--sdt=f16,\\\n\tbf16 # two\n4x4\n"
        saved = "\ufeff" + clean.replace("\n", "\r\n").rstrip()
        self.assertEqual(
            self.listed(self.batch("saved", saved)), ["--sdt=f16 4x4", "--sdt=bf16 4x4"]
        )

    def test_sample_is_seeded_and_resumes(self):
        cases = "--reorder " + " ".join(map(str, range(100)))
        sample = self.listed(f"--sample=10 {cases}")
        self.assertEqual(len(sample), 10)
        self.assertEqual(sample, sorted(sample, key=int))
        self.assertEqual(self.listed(f"--sample=10 --start={sample[4]} {cases}"), sample[4:])
        self.assertNotEqual(self.listed(f"--sample=10 --seed=1 {cases}"), sample)

    def test_tags(self):
        for tag, dims, plain in [
            ("axb", "2x3x4x5", "acdb"),
            ("xba", "2x3x4x5", "cdba"),
            ("aBx16b", "2x40x4", "aBc16b"),
            ("abcd", "2x3", "ab"),
            ("nhwc", "2x3x4x5", "acdb"),
            ("ndhwc", "2x3x4x5x6", "acdeb"),
            ("hwio", "2x3x4x5", "cdba"),
            ("gOIhw4i8o2i", "2x16x16x2x2", "aBCde4c8b2c"),
            ("ntc", "2x3x4", "bac"),
            ("ldgoi", "2x3x4x5x6", "abdec"),
        ]:
            with self.subTest(tag):
                result = brazen(f"check --reorder --dtag={tag} {dims}", BRAZEN_VERBOSE="1")
                self.assertEqual(result.returncode, 0, result.stdout)
                self.assertIn(f" --dtag={plain} {dims} ", result.stderr)


if __name__ == "__main__":
    unittest.main()
