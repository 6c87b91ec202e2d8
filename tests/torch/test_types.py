"""The reference's small floats and quantisation agree with PyTorch's."""

import unittest

import torch
from reference import Case

FLOAT8 = {"f8_e5m2": torch.float8_e5m2, "f8_e4m3": torch.float8_e4m3fn}


class Types(unittest.TestCase):
    def test_reading_float8(self):
        for name, dtype in {**FLOAT8, "e8m0": torch.float8_e8m0fnu}.items():
            case = Case(f"--reorder --sdt={name} 20000")
            codes = bytearray.fromhex(case.fields["src"]["bytes"])
            case.expect("dst", torch.frombuffer(codes, dtype=dtype).float())

    def test_rounding_to_float8(self):
        for name, dtype in FLOAT8.items():
            case = Case(f"--reorder --ddt={name} 20000")
            src = case.input("src").float()
            # PyTorch's releases differ on whether e4m3 saturates.
            overflows = (src.abs() > 464) & (name == "f8_e4m3")
            case.expect("dst", src.to(dtype).float().masked_fill(overflows, torch.nan))

    def test_groups(self):
        case = Case(
            "--reorder --sdt=u4 --attr-scales=src:3:f16:2x8+dst:1"
            " --attr-zero-points=src:2:u4:1x16 6x32"
        )
        scales = case.input("src's scales").repeat_interleave(2, 0).repeat_interleave(8, 1)
        zero_points = case.input("src's zero points").repeat_interleave(16, 1)
        value = scales * (case.input("src") - zero_points)
        case.expect("dst", value / case.input("dst's scales"))


if __name__ == "__main__":
    unittest.main()
