"""The README and the manual: their links, their pages and their list of routes."""

import re

from harness import ROOT

README = ROOT / "README.md"
DOCS = ROOT / "docs"
PAGES = (
    "install configuration placement admission commands simulate operations security benchmarks "
    "architecture rebalance"
).split()
MENTIONING = ["Makefile", "config", "deploy", "extender", "include", "policy"]


def prose(page):
    return re.sub(r"^ *```.*?^ *```", "", page.read_text(), flags=re.M | re.S)


def anchors(page):
    """As GitHub makes them from headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.M)
    return [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]


def resolves(source, link):
    path, _, anchor = link.partition("#")
    target = source.parent / path if path else source
    return target.exists() and (not anchor or anchors(target).count(anchor) == 1)


def links(page):
    return [link for link in re.findall(r"\]\(([^)]+)\)", prose(page)) if "://" not in link]


def test_every_link_resolves():
    found = [(page, link) for page in [README, *DOCS.glob("*.md")] for link in links(page)]

    assert found
    assert [f"{page.name}: {link}" for page, link in found if not resolves(page, link)] == []


def test_every_mention_of_a_page_in_the_product_resolves():
    paths = [path for name in MENTIONING for path in [ROOT / name, *(ROOT / name).rglob("*")]]
    found = [
        (path.relative_to(ROOT), link)
        for path in paths
        if path.is_file()
        for link in re.findall(r"\bdocs/[\w-]+\.md(?:#[\w-]+)?", path.read_text(errors="replace"))
    ]

    assert found
    assert [f"{path}: {link}" for path, link in found if not resolves(README, link)] == []


def test_the_manual_lists_exactly_the_routes_that_are_served(serve_snapshot):
    section = (DOCS / "configuration.md").read_text().split("### Routes")[1].split("\n#")[0]
    listed = re.findall(r"`([A-Z]+) (/\S*)`", section)
    table = re.findall(r'"([A-Z]+)",\s*"(/[^"]*)"', (ROOT / "extender/http/routes.c").read_text())

    assert table and sorted(listed) == sorted(table)
    slicewise = serve_snapshot()
    for method, path in listed:
        reply = slicewise.request(method, path, b"{}" if method == "POST" else None)
        assert reply.status in (200, 400), path
    assert slicewise.get("/api/absent").status == 404


def test_the_readme_lists_every_page_of_the_manual():
    pages = [DOCS / f"{name}.md" for name in PAGES]

    assert set(DOCS.rglob("*.md")) == {*pages, DOCS / "changelog.md"}
    assert {f"docs/{page.name}" for page in pages} <= set(links(README))
