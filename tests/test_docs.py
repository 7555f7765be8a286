"""The manual: its generated settings, its links, and the pages that the source names."""

import re
from functools import cache

import pytest
from renew_settings import PAGE, renewed, rows_of
from support import ROOT

from stylebench.spec.base import Settings

PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/**/*.md")]
PAGES += [ROOT / "benchmarks/README.md", ROOT / "results/_measured/README.md"]
PAGE_NAME = re.compile(r"\b(?:docs|benchmarks|results/_measured)/[\w/-]+\.md|\bCONTRIBUTING\.md")


def prose_of(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


@cache
def anchors_of(page):
    """As GitHub derives them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose_of(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


def links_of(page):
    """The file and the anchor of each relative link."""
    links = re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", prose_of(page))
    return [((page.parent / path).resolve() if path else page, anchor) for path, anchor in links]


def test_the_settings_page_is_current_and_describes_every_setting():
    page = PAGE.read_text("utf-8")
    assert renewed(page) == page, "Run `make settings`."


def test_a_setting_without_a_description_is_refused():
    class Undescribed(Settings):
        size: int = 1

    with pytest.raises(ValueError, match=r"Undescribed\.size needs"):
        list(rows_of(Undescribed, set()))


@pytest.mark.parametrize("page", PAGES, ids=lambda page: str(page.relative_to(ROOT)))
def test_every_relative_link_and_anchor_exists(page):
    broken = [
        f"{file}#{anchor}"
        for file, anchor in links_of(page)
        if not file.exists() or (anchor and anchor not in anchors_of(file))
    ]
    assert broken == []


def test_the_readme_links_every_page():
    linked = {file for file, _ in links_of(ROOT / "README.md")}
    assert set(ROOT.glob("docs/**/*.md")) - linked == set()


def test_every_page_that_the_source_names_exists():
    files = [ROOT / name for name in ("Snakefile", "Makefile", "requirements.txt")]
    for folder in ("src", "tests", "benchmarks", "config", "workflow", "slurm", "profiles"):
        files += (f for f in (ROOT / folder).rglob("*") if f.suffix in (".py", ".smk", ".yaml"))
    named = {name for file in files for name in PAGE_NAME.findall(file.read_text("utf-8"))}
    assert str(PAGE.relative_to(ROOT)) in named
    assert {name for name in named if not (ROOT / name).is_file()} == set()
