"""Holds the manual to the tree: its links lead somewhere, and the files that it names exist."""

import re
import unittest

from pages import PAGES, ROOT, prose

LINK = re.compile(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)")
PATH = re.compile(
    r"(?<![\w./-])(?:bench|cmake|compat|examples|include|scripts|tests|tools)/[\w./-]*\w"
)


def anchors(page):
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


class Links(unittest.TestCase):
    def test_every_link_leads_somewhere(self):
        for page in PAGES:
            for path, anchor in LINK.findall(prose(page)):
                with self.subTest(page=page.name, path=path):
                    target = page.parent / path if path else page
                    self.assertTrue(target.exists())
                    if anchor:
                        self.assertIn(anchor, anchors(target))

    def test_every_file_that_a_page_names_exists(self):
        for page in PAGES:
            for path in PATH.findall(page.read_text()):
                with self.subTest(page=page.name, path=path):
                    self.assertTrue((ROOT / path).exists())

    def test_the_readme_lists_every_page(self):
        listed = {ROOT / path for path, _ in LINK.findall(prose(PAGES[0]))}
        self.assertEqual(set(PAGES[1:]) - listed, set())


if __name__ == "__main__":
    unittest.main()
