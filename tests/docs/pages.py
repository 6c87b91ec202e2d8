"""The manual's pages and the samples in them."""

import os
import re
from pathlib import Path

ROOT = Path(__file__).parents[2]
BUILD = Path(os.environ.get("BRAZEN_BUILD", ROOT / "build"))
PAGES = [ROOT / "README.md", *sorted(ROOT.glob("docs/*.md"))]
FENCED = re.compile(r"^```(\w*)\n(.*?)^```\n", re.MULTILINE | re.DOTALL)


def samples(page, language):
    return [code for tag, code in FENCED.findall(page.read_text()) if tag == language]


def prose(page):
    return FENCED.sub("", page.read_text())
