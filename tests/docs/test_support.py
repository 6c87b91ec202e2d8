"""Holds the table of docs/support.md to the implementation lists. With --write, rewrites it."""

import re
import subprocess
import sys
import unittest
from collections import defaultdict

from pages import BUILD, ROOT

PAGE = ROOT / "docs/support.md"
TABLE = re.compile(r"(^\|.*\n)+", re.MULTILINE)
TARGETS = ["sm_90a", "sm_80", "dg2", "pvc", "gfx942", "gfx1100", "mtl"]

FLOATS = {name: name for name in ("f64", "f32", "f16", "bf16")}
PLAIN = FLOATS | {"s8": "s8"}
PRODUCTS = FLOATS | {
    "tf32": "f32 --attr-fpmath=tf32",
    "s8": "s8:s8:f32",
    "u8 x s8": "u8:s8:f32",
    "fp8": "f8_e4m3:f8_e4m3:bf16",
}
MATMULS = PRODUCTS | {"bf16 x u4": "bf16:u4:bf16 --attr-fpmath=bf16:true"}
CELLS = {"f32": "f32", "f16": "f16", "bf16": "bf16"}

LAYER = "mb32ic64oc64ih28kh3ph1"
IMAGE = "mb8ic64ih28"
HEADS = "--ktag=abdc 2x8x512x64:2x8x64x512:2x8x512x64"

# A row's name, its types, and a typical problem with {} for the type.
ROWS = [
    ("Matmul", MATMULS, "--matmul --dt={} --wtag=ba 512x1024:1024x1024"),
    ("Grouped matmul", FLOATS, "--matmul --dt={} --grouped=0:2:200+312 512x256:2x256x256"),
    ("Sparse matmul", FLOATS, "--matmul --dt={} --encoding=csr+0.9:: 512x256:256x256"),
    ("Gated MLP", FLOATS, "--gated_mlp --dt={} 512x256:256x1024:1024x256"),
    ("Convolution", PRODUCTS, "--conv --dt={} --dir=FWD_I " + LAYER),
    ("Its gradients", FLOATS, "--conv --dt={} --dir=BWD_D,BWD_W " + LAYER),
    ("Depthwise convolution", FLOATS, "--conv --dt={} --dir=FWD_I,BWD_D,BWD_W g64" + LAYER),
    ("Deconvolution", FLOATS, "--deconv --dt={} --dir=FWD_I,BWD_D,BWD_W " + LAYER),
    ("Inner product", FLOATS, "--ip --dt={} --dir=FWD_I,BWD_D,BWD_W mb512ic256oc256"),
    ("Attention", FLOATS, "--sdpa --dt={} " + HEADS),
    ("Its gradients", FLOATS, "--sdpa --dt={} --dir=BWD_D " + HEADS),
    ("RNN", CELLS, "--rnn --cfg={} --alg=VANILLA_LSTM --prop=FWD_D,BWD_DW t4mb64sic256"),
    ("Eltwise", FLOATS, "--eltwise --dt={} --alg=tanh --dir=FWD_D,BWD_D 64x256"),
    ("Binary", PLAIN, "--binary --sdt={0}:{0} --ddt={0} --alg=add 64x256:1x256"),
    ("PReLU", FLOATS, "--prelu --sdt={0}:{0} --dir=FWD_D,BWD_DW 64x256:1x256"),
    ("Sum", PLAIN, "--sum --sdt={0}:{0} --ddt={0} 64x256"),
    ("Concat", PLAIN, "--concat --sdt={0} --ddt={0} 64x256:64x128"),
    ("Shuffle", PLAIN, "--shuffle --dt={} --group=4 64x256"),
    ("Reorder", PLAIN, "--reorder --sdt={0} --ddt={0} --dtag=ba 64x256"),
    ("Softmax", FLOATS, "--softmax --sdt={0} --ddt={0} --dir=FWD_D,BWD_D 64x256"),
    ("Layer and RMS norm", FLOATS, "--lnorm --dt={} --dir=FWD_D,BWD_DW --flags=CH 64x256"),
    ("Batch norm", FLOATS, "--bnorm --dt={} --dir=FWD_D,BWD_DW --flags=CH " + IMAGE),
    ("Group norm", FLOATS, "--gnorm --dt={} --dir=FWD_D,BWD_DW --flags=CH g8" + IMAGE),
    ("Reduction", PLAIN, "--reduction --sdt={0} --ddt={0} --alg=sum 64x256:1x256"),
    ("Pooling", FLOATS, "--pool --dt={} --dir=FWD_D,BWD_D " + IMAGE + "kh3ph1"),
    ("Resampling", FLOATS, "--resampling --sdt={0} --ddt={0} --dir=FWD_D,BWD_D " + IMAGE + "oh56"),
    ("LRN", FLOATS, "--lrn --dt={} --dir=FWD_D,BWD_D " + IMAGE),
]


def kernels_of(problem, device):
    """What every pass of the problem runs on: the least special of the passes' best kernels."""
    command = [BUILD / "tests/paper_brazen", "explain", device, *problem.split()]
    ran = subprocess.run(command, capture_output=True, text=True, check=False, env={})
    if re.search(":(UNIMPLEMENTED|SKIPPED) ", ran.stdout):
        return "no"
    passes = re.split("^--", ran.stdout, flags=re.MULTILINE)[1:]
    assert passes and ran.returncode == 0, ran.stdout + ran.stderr
    if device == "--device=cpu":
        return "yes"
    for name in ("sm90", "matrix"):
        if all(re.search(rf": {name}\S* (?!declines)", trace) for trace in passes):
            return name
    return "generic"


def table():
    devices = ["--device=cpu", *(f"--target={target}" for target in TARGETS)]
    lines = [["Primitive", "Types", "CPU", *(f"`{target}`" for target in TARGETS)]]
    lines.append(["---"] * len(lines[0]))
    for name, types, problem in ROWS:
        alike = defaultdict(list)
        for label, option in types.items():
            cells = tuple(kernels_of(problem.format(option), device) for device in devices)
            if set(cells) != {"no"}:
                alike[cells].append(label)
        for index, (cells, labels) in enumerate(alike.items()):
            lines.append(["" if index else name, ", ".join(labels), *cells])
    return "".join(f"| {' | '.join(cells)} |\n" for cells in lines)


class Support(unittest.TestCase):
    def test_the_table_is_current(self):
        self.assertEqual(TABLE.search(PAGE.read_text())[0], table())


if __name__ == "__main__":
    if sys.argv[1:] == ["--write"]:
        PAGE.write_text(TABLE.sub(table(), PAGE.read_text(), count=1))
    else:
        unittest.main()
