"""Compiles the manual's C samples, and runs those that need no other vendor's handles."""

import os
import re
import subprocess
import tempfile
import unittest
from pathlib import Path

from pages import BUILD, PAGES, ROOT, samples

FLAGS = ["-std=c11", "-Wall", "-Werror", "-Wno-unused-variable"]
FLAGS += [f"-I{ROOT}/include", f"-I{BUILD}/include", f"-L{BUILD}", f"-Wl,-rpath,{BUILD}"]

# A sample stands in a block of its own, so its declarations hide these.
PROGRAM = """
#include <brazen/brazen.h>
#include <brazen/cuda.h>
#include <brazen/opencl.h>
#include <stdio.h>
#include <stdlib.h>

int main(void) {{
    brz_device *device;
    brz_stream *stream;
    brz_device_open("cpu", &device);
    brz_stream_create(device, &stream);
    const int64_t tokens = 3, steps = 2, batch = 2, pages = 4, m = 5, n = 64;
    {results}
    {buffers}
    {{
        {before}
        {sample}
        {after}
    }}
    fputs(brz_last_error(), stdout);
}}
"""

MATMUL = """
const brz_matmul_desc *desc = BRZ_MATMUL(.src = BRZ_TENSOR(BRZ_BF16, BRZ_DYNAMIC, 1024),
                                         .weights = {},
                                         .dst = BRZ_TENSOR(BRZ_BF16, BRZ_DYNAMIC, 4096));
"""
PLAIN = "BRZ_TENSOR(BRZ_BF16, 1024, 4096)"

# What the text around a sample provides, by a piece of the sample.
BEFORE = {
    "brz_query_tensor": MATMUL.format("BRZ_TENSOR_ANY(BRZ_BF16, 1024, 4096)")
    + f"const brz_tensor *plain = {PLAIN};",
    "BRZ_SHAPE": MATMUL.format(PLAIN) + "brz_primitive *up; brz_matmul_create(device, desc, &up);",
    "k / 128": "const int64_t k = 256;",
    "ic / g": "const int64_t ic = 6, oc = 4, g = 2, kh = 3, kw = 3;",
    "BRZ_TANH": "const brz_tensor *t = BRZ_TENSOR(BRZ_F16, 8, 64);",
    "= logits": "const brz_tensor *logits = BRZ_TENSOR(BRZ_F32, 4, 1000),"
    "*hidden = BRZ_TENSOR(BRZ_BF16, 4, 4096);",
    "my_stream": "void *my_stream = NULL; brz_primitive *matmul = NULL;",
    "my_queue": "typedef struct _cl_event *cl_event; cl_event upload_done = NULL;"
    "void *my_device = NULL, *my_context = NULL, *my_queue = NULL; brz_primitive *relu = NULL;",
}
# And what uses a sample that only describes a tensor.
AFTER = {
    "ic / g": """brz_primitive *deconvolution;
    brz_deconvolution_create(device, BRZ_DECONVOLUTION(.src = BRZ_TENSOR(BRZ_F32, 1, ic, 5, 5),
        .weights = weights, .dst = BRZ_TENSOR(BRZ_F32, 1, oc, 7, 7)), &deconvolution);"""
}


def lines_for(sample, table):
    return "".join(lines for piece, lines in table.items() if piece in sample)


def program_around(sample):
    results = set(re.findall(r"&(\w+)\);", sample)) - {"device", "stream"}
    buffers = set(re.findall(r"(?:\{BRZ_[^{},]*, |\(brz_buffer\)\{)([a-z_]+)\b", sample))
    return PROGRAM.format(
        results="".join(f"brz_primitive *{name};" for name in results),
        buffers="".join(f"void *{name} = calloc(16, 1 << 20);" for name in buffers),
        before=lines_for(sample, BEFORE),
        sample=sample,
        after=lines_for(sample, AFTER),
    )


class Samples(unittest.TestCase):
    def setUp(self):
        folder = tempfile.TemporaryDirectory()
        self.addCleanup(folder.cleanup)
        self.binary = Path(folder.name) / "sample"

    def output_of(self, *command, **options):
        ran = subprocess.run(command, capture_output=True, text=True, check=False, **options)
        self.assertEqual(ran.returncode, 0, ran.stderr)
        return ran.stdout + ran.stderr

    def build(self, program):
        compiler = os.environ.get("CC", "cc")
        self.output_of(compiler, *FLAGS, "-xc", "-", "-lbrazen", "-o", self.binary, input=program)

    def test_the_readme_prints_what_it_says(self):
        [program] = samples(PAGES[0], "c")
        self.build(program)
        self.assertEqual(self.output_of(self.binary), re.search("// (.*\n)", program)[1])

    def test_no_call_in_a_page_fails(self):
        for page in PAGES[1:]:
            for index, sample in enumerate(samples(page, "c")):
                with self.subTest(page=page.name, sample=index):
                    self.build(program_around(sample))
                    if page.name != "interop.md":
                        on_cpu = os.environ | {"BRAZEN_DEVICE": "cpu", "BRAZEN_VERBOSE": "0"}
                        self.assertEqual(self.output_of(self.binary, env=on_cpu), "")

    def test_the_sycl_sample_is_from_the_example(self):
        example = (ROOT / "examples/sycl_matmul.cpp").read_text()
        [sample] = samples(ROOT / "docs/interop.md", "cpp")
        for line in re.sub("//.*", "", sample).splitlines():
            self.assertIn(line, example)


if __name__ == "__main__":
    unittest.main()
