"""The rnn driver: its ranges stay narrow enough to catch a wrong gate, and its lines replay."""

import json
import unittest

from support import run, summary

SRC, BIAS = 1, 3
STEPS, BATCH, WIDTH = 300, 2, 16
SHAPE = f"t{STEPS}mb{BATCH}sic{WIDTH}"
CELLS = {"VANILLA_RNN": 1, "VANILLA_LSTM": 4, "VANILLA_GRU": 3, "LBR_GRU": 4}  # rows of bias


def case(cell, types, prop):
    return (
        f"--rnn --alg={cell} --activation=TANH --cfg={types} --prop={prop} --flags=O "
        f"--tag=abc:abcde:abc {SHAPE}"
    )


def check(text, **environment):
    return run("tests/sabotaged_brazen", f"check {text}", **environment).stdout.splitlines()


class Ranges(unittest.TestCase):
    def test_the_end_of_a_long_sequence_is_held_tightly(self):
        """The ranges are compared with the values, in the last 10 steps that a pass computes."""
        for types, prop, share in (
            ("f32", "FWD_I", 1e-4),
            ("f32", "BWD_DW", 1e-3),
            ("bf16", "FWD_I", 0.03),
            ("bf16", "BWD_DW", 0.2),
        ):
            for cell in CELLS:
                with self.subTest(case(cell, types, prop)):
                    dump = run("tests/dump_reference", f"--device=cpu {case(cell, types, prop)}")
                    ranges, count = json.loads(dump.stdout)["ranges"], 10 * BATCH * WIDTH
                    ranges = ranges[-count:] if prop == "FWD_I" else ranges[:count]
                    radius = sum(float(high) - float(low) for _, low, high, _ in ranges) / 2
                    self.assertLess(radius, share * sum(abs(float(x)) for x, *_ in ranges))

    def test_one_wrong_channel_of_any_gate_fails(self):
        for cell, rows in CELLS.items():
            for types, prop in (("f32", "BWD_DW"), ("bf16f32", "FWD_I"), ("u8u8u8f32", "FWD_I")):
                text = case(cell, types, prop)
                self.assertEqual(check(text), [summary(passed=1)])
                for gate in range(rows):
                    with self.subTest(text, gate=gate):
                        report = check(text, FAULT=f"hide {BIAS} {4 * (gate * WIDTH + 3)}")
                        self.assertEqual(report[-1], summary(failed=1))

    def test_a_wrong_input_to_the_last_step_fails(self):
        element = (STEPS - 1) * BATCH * WIDTH
        for cell in CELLS:
            for types, width in (("f32", 4), ("bf16", 2)):
                with self.subTest(cell, types=types):
                    report = check(
                        case(cell, types, "FWD_I"), FAULT=f"hide {SRC} {width * element}"
                    )
                    self.assertIn(f"dst [{STEPS - 1},0,", report[0])


class TextForm(unittest.TestCase):
    def test_a_logged_line_replays_as_itself(self):
        def logged(text):
            result = run("brazen", f"check {text}", BRAZEN_VERBOSE="1")
            self.assertEqual(result.stdout.splitlines(), [summary(passed=1)], text)
            return result.stderr.splitlines()[0].partition(" #")[0]

        for text in (
            "--activation=RELU --alpha=0.25 --tag=bac:abdec:bac --trivial-strides=false t3sic5",
            "--alg=VANILLA_LSTM --prop=FWD_D --cfg=bf16f32 --with-projection=true t2sic8dhc64dic8",
            "--alg=LBR_AUGRU --prop=BWD_DW --flags=RB --attr-fpmath=tf32 t3sic5slc2",
            "--alg=VANILLA_GRU --cfg=u8u8f32s8 --scaling=per_oc --attr-post-ops=relu l2t2sic8",
        ):
            with self.subTest(text):
                line = logged(f"--rnn {text}")
                self.assertEqual(logged(line), line)


if __name__ == "__main__":
    unittest.main()
