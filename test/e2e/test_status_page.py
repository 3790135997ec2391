"""The status page, served and saved, in headless Chromium.

Each test leaves a screenshot in its temporary folder.
"""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from status_cluster import objects, save

from harness import PATIENCE, pod, run_slicewise, time_sliced_node, wait_until, whole_node

HOSTILE = "</script><!--<img src=x onerror=alert(1)>\"'&amp;#?%"


class Page:
    def __init__(self, browser):
        self.browser = browser

    def open(self, url):
        self.browser.get(url)
        self.wait_for("#summary", "cards")

    def texts(self, selector):
        script = "return [...document.querySelectorAll(arguments[0])].map(e => e.innerText)"
        return self.browser.execute_script(script, selector)

    def wait_for(self, selector, text):
        wait_until(lambda: text in "".join(self.texts(selector)), f"{text!r} in {selector}")

    def click(self, selector):
        self.browser.find_element(By.CSS_SELECTOR, selector).click()

    def search(self, text):
        box = self.browser.find_element(By.ID, "search")
        box.clear()
        box.send_keys(text)

    def errors(self):
        """Script errors, failed loads and breaches of the Content-Security-Policy."""
        return [entry["message"] for entry in self.browser.get_log("browser")]


@pytest.fixture(scope="module")
def browser():
    driver = shutil.which("chromedriver")
    assert driver, "chromedriver is missing: run test/setup/packages.sh test"
    options = webdriver.ChromeOptions()
    for argument in [
        "--headless=new",
        "--window-size=1280,900",
        "--disable-dev-shm-usage",
        "--disable-background-networking",
        "--disable-component-update",
        "--disable-gpu",
        "--disable-quic",
        "--disable-sync",
        "--no-first-run",
        "--no-proxy-server",
        "--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
    ]:
        options.add_argument(argument)
    if os.geteuid() == 0:
        options.add_argument("--no-sandbox")  # Chromium has no sandbox for root.
    options.set_capability("goog:loggingPrefs", {"browser": "WARNING"})
    with webdriver.Chrome(service=Service(driver), options=options) as started:
        started.set_script_timeout(PATIENCE)
        yield started


@pytest.fixture
def page(browser, tmp_path):
    page = Page(browser)
    page.errors()
    yield page
    browser.save_screenshot(str(tmp_path / "page.png"))
    browser.get("about:blank")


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


def test_the_page_follows_the_cluster(page, cluster, start_slicewise, start_scheduler):
    cluster.create(*objects())
    slicewise = start_slicewise()
    start_scheduler(slicewise)
    page.open(slicewise.url)
    page.click("summary")

    cluster.place(pod("notebook", 1, accept="mps"))
    page.wait_for("[data-node=mps]", "1 used")
    page.wait_for("#decisions", "default/notebook")
    page.wait_for("details[open]", "default/train")
    assert page.errors() == []

    slicewise.stop()
    page.wait_for("#trouble", "Not up to date")
    assert len(page.texts(".tile")) == 7
