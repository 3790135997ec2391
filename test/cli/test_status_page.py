"""The status page, served and saved, in headless Chromium.

Each test leaves a screenshot in its temporary folder.
"""

import pytest

from common.dumps import save
from common.status_cluster import objects
from harness import pod, run_slicewise, time_sliced_node, whole_node

HOSTILE = "</script><!--<img src=x onerror=alert(1)>\"'&amp;#?%"


@pytest.fixture(params=["served", "saved"])
def show(request, page, serve, tmp_path):
    """Open the page on the given objects, from a server or from `status --html`."""

    def open_on(items):
        dump = save(tmp_path, items)
        if request.param == "served":
            page.open(serve("--snapshot", dump).url)
        else:
            saved = tmp_path / "status.html"
            saved.write_text(run_slicewise("status", "--html", "--snapshot", dump).stdout)
            page.open(saved.as_uri())

    return open_on


def test_the_page_says_in_words_what_it_shows_in_colour(show, page):
    show(objects())

    assert "1.2 scattered, 2 short of CPU" in page.texts("#summary")[0]
    assert "whole: 2 used, 6 free" in page.texts("[data-node=big]")[0]
    assert page.texts("[data-node=sliced] .device") == ["~2/4", "~1/4"]
    assert page.texts("[data-node=broken] .device") == ["W", "×"]
    assert "team/strict" in page.texts("#breaches")[0]

    page.click("[data-node=sliced]")
    page.wait_for("#node", "ReplicaSet/web")
    assert "estimate" in page.texts("#node")[0]
    page.click("#node .close")
    page.click("summary")
    page.wait_for("details", "default/train")
    assert page.errors() == []


def test_search_narrows_nodes_and_pods(show, page):
    show(objects())

    page.search("WHOLE memory")
    assert page.texts(".tile b") == ["no-memory"]
    assert page.texts("summary") == []
    page.search("huge")
    assert (len(page.texts(".tile")), len(page.texts("summary"))) == (0, 1)


def test_hostile_text_stays_text(show, page):
    show([
        whole_node(HOSTILE, 2, labels={"nvidia.com/gpu.product": HOSTILE}),
        pod(HOSTILE, 1, node=HOSTILE, workload=HOSTILE, accept="mig"),
        pod(f"waiting{HOSTILE}", 1, accept=HOSTILE, spec={"nodeSelector": {"a": HOSTILE}}),
    ])
    page.click(".tile")
    page.click("summary")

    for place in [".tile b", ".tile small", "#node td", "#breaches", "#fits", "details div"]:
        page.wait_for(place, HOSTILE)
    assert page.texts("img") == []
    assert page.errors() == []


def test_the_policy_stops_any_other_script(show, page):
    show(objects())
    page.browser.execute_script("document.body.setAttribute('style', 'display: none')")
    with pytest.raises(Exception, match="Trusted"):
        page.browser.execute_script("document.body.innerHTML = '<p>'")

    assert any("Content Security Policy" in error for error in page.errors())


def test_five_thousand_nodes_stay_usable(show, page):
    items = []
    for index in range(5000):
        name = f"node-{index:04}"
        items.append(whole_node(name, 8) if index % 700 < 500 else time_sliced_node(name, 2, 4))
        items.append(pod(f"on-{name}", index * index % 9, node=name))
    show([*items, *(pod(f"waiting-{index:02}", 9) for index in range(11))])

    assert len(page.texts("#map .cell")) == 5000
    page.click("[data-node=node-0001]")
    page.wait_for("#node", "on-node-0001")
    page.click("details:last-child summary")
    page.wait_for("details:last-child div", "default/waiting-10")
    page.search("node-4999")
    assert page.texts(".tile b") == ["node-4999"]
    assert page.errors() == []
