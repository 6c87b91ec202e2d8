"""Holds the README's chart to the figures of docs/performance.md."""

import runpy
import unittest

from pages import ROOT

CHART = runpy.run_path(ROOT / "bench/chart.py")


class Chart(unittest.TestCase):
    def test_it_shows_the_current_figures(self):
        drawn = CHART["drawing"](CHART["PAGE"].read_text())
        self.assertEqual((ROOT / "docs/ratios.svg").read_text().splitlines(), list(drawn))

    def test_every_ratio_lies_on_the_axis(self):
        for series in CHART["SERIES"]:
            ratios = list(CHART["ratios"](CHART["PAGE"].read_text(), series))
            self.assertGreaterEqual(min(ratios), CHART["TICKS"][0], series.label)
            self.assertLessEqual(max(ratios), CHART["TICKS"][-1], series.label)


if __name__ == "__main__":
    unittest.main()
