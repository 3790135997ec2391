"""The README and the manual: their links, and all that they quote from the product."""

import json
import re

import pytest
import yaml

from common.manual import DOCS, EXAMPLE_DUMP, steps, with_real_output
from harness import ROOT, run_slicewise

README = ROOT / "README.md"
PAGES = (
    "first-run questions install configuration placement prometheus kueue admission commands "
    "simulate rebalance operations security reference benchmarks architecture"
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


def blocks(language, text):
    return re.findall(rf"^```{language}\n(.*?)^```", text, re.M | re.S)


def reference(heading):
    return (DOCS / "reference.md").read_text().split(f"# {heading}\n")[1].split("\n#")[0]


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
    listed = re.findall(r"`([A-Z]+) (/\S*)`", reference("Routes"))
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


@pytest.mark.parametrize("name", ["first-run", "questions"])
def test_the_commands_print_what_the_manual_shows(name):
    """common/manual.py says how to bring a page up to date."""
    page = DOCS / f"{name}.md"

    assert any(command.startswith("slicewise ") for command, _ in steps(page.read_text()))
    assert page.read_text() == with_real_output(page)


def test_the_examples_give_the_chart_and_the_commands_the_same_rule():
    values = yaml.safe_load((DOCS / "first-run/values.yaml").read_text())
    config = yaml.safe_load((DOCS / "first-run/slicewise.yaml").read_text())
    (shown,) = blocks("yaml", (DOCS / "first-run.md").read_text())

    assert yaml.safe_load(shown) == values == {"config": {"podRules": config["podRules"]}}


def test_the_example_call_gets_the_reply_that_is_shown(serve):
    request, reply = map(json.loads, blocks("json", reference("An example call")))

    assert serve("--snapshot", EXAMPLE_DUMP).call("filter", request) == reply


def test_the_reference_lists_exactly_the_refusals_and_their_messages():
    source = (ROOT / "policy/model/refusal.c").read_text()
    refusals = re.findall(r'REASON\(\s*"(\w+)",\s*"(.*?)"\)', source)

    assert refusals
    assert re.findall(r"^\| `(\w+)` \| (.*) \|$", reference("Refusal codes"), re.M) == refusals


def test_the_reference_lists_exactly_the_findings_of_doctor():
    source = "".join(path.read_text() for path in (ROOT / "extender/doctor").glob("*.c"))
    errors = re.findall(r'(?:add_error\([^,]+|review_verb\(\w+, "\w+"),\s*"(\w+)"', source)
    warnings = [*re.findall(r'add_warning\([^,]+,\s*"(\w+)"', source), "sharing_changed"]
    errors += re.findall(r'"(pinned_to_\w+)"', (ROOT / "policy/plan/kueue_pin.c").read_text())
    rows = re.findall(r"^\|[^|]*\|([^|]*)\|", reference("Doctor's findings"), re.M)

    assert set(re.findall(r"\*\*`(\w+)`", "".join(rows))) == set(errors)
    assert set(re.findall(r"`(\w+)`", "".join(rows))) == {*errors, *warnings}


def test_the_reference_has_every_code_of_explain():
    words = "".join(path.read_text() for path in ROOT.glob("extender/explain/*words.c"))
    codes = re.findall(r'\] = \{?\s*"([a-z_]+)"', words)
    sections = "".join(map(reference, ["Obstacles", "Causes", "Suggested changes", "explain"]))

    assert len(codes) > 30
    assert [code for code in codes if f"`{code}`" not in sections] == []


def keys_in(value):
    """The keys under these two are modes and the metrics' causes."""
    if isinstance(value, list):
        return {key for item in value for key in keys_in(item)}
    if not isinstance(value, dict):
        return set()
    inner = [item for key, item in value.items() if key not in ("cardsByMode", "strandedByCause")]
    return {*value, *keys_in(inner)}


@pytest.mark.parametrize(
    "command", ["status", "explain serving/chat", "advise", "doctor", "simulate"]
)
def test_the_reference_has_the_keys_that_a_command_prints(command):
    words = command.split()
    printed = json.loads(run_slicewise(*words, "--snapshot", EXAMPLE_DUMP, "-o", "json").stdout)

    assert {key for key in keys_in(printed) if f"`{key}`" not in reference(words[0])} == set()
