"""Brazen's reference, as f64 tensors. Give each tensor of a case a layout: none may be `any`."""

import json
import os
import subprocess
from pathlib import Path

import torch

BUILD = Path(os.environ.get("BRAZEN_BUILD", Path(__file__).parents[2] / "build"))


class Case:
    def __init__(self, text):
        result = subprocess.run(
            [BUILD / "tests/dump_reference", "--device=cpu", *text.split()],
            capture_output=True,
            text=True,
            timeout=300,
            check=False,
        )
        assert result.returncode == 0, result.stdout + result.stderr
        self.text, self.fields = text, json.loads(result.stdout)

    def _shaped(self, name, numbers):
        values = torch.tensor([float(number) for number in numbers], dtype=torch.float64)
        return values.reshape(self.fields[name]["dims"])

    def input(self, name):
        return self._shaped(name, self.fields[name]["values"])

    def output(self, name):
        """The exact values of the main output, or of a side output."""
        ranges = self.fields.get(f"ranges of {name}", self.fields["ranges"])
        return self._shaped(name, [exact for exact, *_ in ranges])

    def expect(self, name, expected):
        """Both sides are f64, so they agree far beyond any f32 kernel's error."""
        torch.testing.assert_close(
            self.output(name),
            expected.detach().double(),
            rtol=1e-9,
            atol=1e-11,
            equal_nan=True,
            msg=lambda problem: f"{name} of {self.text}: {problem}",
        )
