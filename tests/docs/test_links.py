"""Every link in the manual leads to a file, and to a heading in it."""

import re

import pytest

from tests.docs.manual import PAGES, ROOT


def anchors(page):
    headings = re.findall(r"^#+ (.*)", page.read_text(encoding="utf-8"), re.MULTILINE)
    return {re.sub(r"[^\w\- ]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_links_lead_somewhere(page):
    for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text(encoding="utf-8")):
        target = page.parent / file if file else page
        assert target.exists(), file
        assert not anchor or anchor in anchors(target), f"{file}#{anchor}"


def test_pages_that_the_code_names_exist():
    files = [file for folder in ("objnav", "staging") for file in (ROOT / folder).rglob("*.py")]
    files += [ROOT / ".env.example", ROOT / "compose.yaml", *ROOT.glob(".github/workflows/*.yml")]
    named = {name for file in files for name in re.findall(r"docs/[\w/-]+\.md", file.read_text())}
    assert named
    assert [name for name in named if not (ROOT / name).is_file()] == []
