"""The status page in headless Chromium. A test leaves screenshots in its temporary folder."""

import os
import shutil

import pytest
from selenium import webdriver
from selenium.webdriver.chrome.service import Service
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from harness import PATIENCE, wait_until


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
        box.send_keys(Keys.CONTROL, "a")
        box.send_keys(text)

    def expect(self, selector, texts):
        wait_until(lambda: self.texts(selector) == texts, f"{texts} as {selector}")

    def press(self, *keys):
        for key in keys:
            self.browser.switch_to.active_element.send_keys(key)

    def expect_focus(self, selector):
        script = "return document.activeElement.matches(arguments[0])"
        wait_until(lambda: self.browser.execute_script(script, selector), f"focus on {selector}")

    def style(self, selector, name):
        return self.browser.find_element(By.CSS_SELECTOR, selector).value_of_css_property(name)

    def follow(self, selector, text):
        """Click the link with that text."""
        within = self.browser.find_element(By.CSS_SELECTOR, selector)
        within.find_element(By.LINK_TEXT, text).click()

    def target(self, selector):
        """What "Copy link" gives."""
        return self.browser.find_element(By.CSS_SELECTOR, selector).get_property("href")

    def select(self, selector):
        script = "getSelection().selectAllChildren(document.querySelector(arguments[0]))"
        self.browser.execute_script(script, selector)

    def selected(self):
        return self.browser.execute_script("return getSelection().toString()")

    def too_wide(self):
        """The panels that need scrolling sideways."""
        return self.browser.execute_script(
            "return [...document.querySelectorAll('.panel')]"
            ".filter(e => e.scrollWidth > e.clientWidth).map(e => e.id)"
        )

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
    browser.set_window_size(420, 900)
    browser.save_screenshot(str(tmp_path / "narrow.png"))
    browser.set_window_size(1280, 900)
    browser.get("about:blank")
