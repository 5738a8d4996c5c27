"""Every relative link in the Markdown files leads somewhere, and the manual's map lists every page."""

import os
import re
import tempfile
import unittest
from pathlib import Path

from program import ROOT


def markdown_files() -> list[Path]:
    """It asks the folders and not git, so that it works in an unpacked archive too."""
    files = []
    for folder, subfolders, names in os.walk(ROOT):
        subfolders[:] = [name for name in subfolders if not name.startswith((".", "build", "shared"))]
        files += [Path(folder, name) for name in names if name.endswith(".md")]
    return files


def prose(page: Path) -> str:
    return re.sub(r"^```.*?^```", "", page.read_text(encoding="utf-8"), flags=re.S | re.M)


def links(page: Path) -> list[tuple[Path, str]]:
    """The file and the anchor of each link that has no scheme."""
    found = re.findall(r"\]\(([^)#:]*)(?:#([^)]*))?\)", prose(page))
    return [((page.parent / path if path else page).resolve(), anchor) for path, anchor in found]


def anchors(page: Path) -> list[str]:
    """As GitHub makes them: lower case, without punctuation, and with hyphens for spaces."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings]


def broken_links(page: Path) -> list[str]:
    return [
        f"{page}: {target.name}#{anchor}"
        for target, anchor in links(page)
        if not target.exists() or (anchor and anchor not in anchors(target))
    ]


class Links(unittest.TestCase):
    maxDiff = None

    def test_every_link_resolves(self) -> None:
        pages = markdown_files()
        self.assertIn(ROOT / "docs/reference/commands.md", pages)
        self.assertEqual([link for page in pages for link in broken_links(page)], [])

    def test_a_missing_file_or_heading_is_found(self) -> None:
        with tempfile.TemporaryDirectory() as folder:
            page = Path(folder, "a.md")
            page.write_text("# `A`: b\n[1](#a-b) [2](a.md#c) [3](b.md) [4](x:y)\n```\n# c\n```\n")
            self.assertEqual(broken_links(page), [f"{page}: a.md#c", f"{page}: b.md#"])

    def test_the_map_lists_every_page(self) -> None:
        contents = ROOT / "docs/README.md"
        pages = {page.resolve() for page in contents.parent.rglob("*.md") if page != contents}
        self.assertEqual(pages - {target for target, _ in links(contents)}, set())
