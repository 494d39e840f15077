"""Datasette as a visitor uses it, in Chromium. Screenshots go beside the extension."""

import os
import shutil
from urllib.parse import parse_qs, urlsplit

import pytest

from support import db, hosts
from support.hosts import wait_for

CSS = "css selector"
SCREENSHOTS = db.EXTENSION.parent / "screenshots"


class Browser:
    def __init__(self, driver):
        self.driver = driver

    def all(self, selector):
        return self.driver.find_elements(CSS, selector)

    def one(self, selector):
        return wait_for(lambda: self.all(selector), 30)[0]

    def texts(self, selector):
        return [element.text for element in self.all(selector)]

    def click(self, element):
        """Clicks something that leads to another page, and waits for that."""
        self.driver.execute_script("window.left = true")
        element.click()
        arrived = "return !window.left && document.readyState == 'complete'"
        wait_for(lambda: self.driver.execute_script(arrived), 30)

    def follow(self, text):
        self.click(self.driver.find_element("link text", text))

    def type(self, element, text):
        """With the mouse and the keyboard, which also reach a field inside an SVG."""
        from selenium.webdriver import ActionChains

        ActionChains(self.driver).click(element).send_keys(text).perform()

    def screenshot(self, name):
        SCREENSHOTS.mkdir(exist_ok=True)
        assert self.driver.save_screenshot(str(SCREENSHOTS / f"{name}.png"))

    def boxes(self):
        """Enters the flame graph, and gives the boxes on show by name."""
        self.driver.switch_to.default_content()
        self.driver.switch_to.frame(self.one(".flamegraph[aria-label]"))
        self.one(".boxes")
        return {
            box.get_property("textContent").split("\n")[0]: box.find_element(CSS, "rect")
            for box in self.all(".boxes > svg:not([style*=none])")
        }


@pytest.fixture(scope="module")
def chromium(datasette_home):
    from selenium import webdriver
    from selenium.webdriver.chrome.service import Service

    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    options.set_capability("goog:loggingPrefs", {"browser": "SEVERE"})
    for flag in [
        "headless",
        "window-size=1280,900",
        "disable-gpu",
        "disable-dev-shm-usage",
        "disable-background-networking",
        "disable-component-update",
        "disable-sync",
        "no-proxy-server",
        "host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
        *(["no-sandbox"] if os.geteuid() == 0 else []),
    ]:
        options.add_argument(f"--{flag}")
    with webdriver.Chrome(service=Service(shutil.which("chromedriver")), options=options) as driver:
        yield driver


@pytest.fixture
def browser(chromium):
    yield Browser(chromium)
    chromium.get("about:blank")
    errors = [entry["message"] for entry in chromium.get_log("browser")]
    assert [error for error in errors if "status of 503" not in error] == []


def test_from_the_index_to_a_stack(browser, server):
    server.text("/shop/profile_function")
    browser.driver.get(server.url)
    browser.screenshot("index")
    browser.follow("shop")
    browser.screenshot("database")
    browser.follow("perf_sample")
    assert browser.texts("td.col-id")[0] == "0"

    browser.follow("Next page")
    browser.screenshot("second-page")
    assert browser.texts("td.col-id") == [str(number) for number in range(100, 200)]
    assert browser.texts("td.col-utid a")[19:21] == ["shop", "painter"]

    browser.click(browser.one("td.col-callsite_id a"))
    browser.screenshot("stack")
    assert browser.texts("td.col-name") == ["main", "parse", "scan"]

    browser.click(browser.all("td.col-frame_id a")[-1])
    browser.screenshot("frame")
    assert browser.texts("td.col-name, td.col-rel_pc") == ["scan", "0x1210"]


def test_canned_queries(browser, server):
    browser.driver.get(f"{server.url}/shop")
    browser.follow("Hottest functions")
    browser.screenshot("canned-query")
    assert browser.texts("td.col-name")[:4] == ["scan", "shop::draw", "parse", hosts.MARKUP]
    assert browser.all("td img") == []

    browser.follow("shop")
    browser.follow("Callers of a function")
    browser.one("input[name=function]").send_keys("shop::draw")
    browser.click(browser.one("input[type=submit]"))
    assert browser.texts("td.col-caller, td.col-samples") == ["main", "50"]


def test_the_flame_graph_zooms_and_searches(browser, server):
    browser.driver.get(server.url)
    browser.follow("Flame graph")
    boxes = browser.boxes()
    browser.screenshot("flamegraph")

    def share(name):
        return boxes[name].rect["width"] / boxes["all"].rect["width"]

    assert boxes["all"].rect["width"] > 1000
    assert share("parse") == pytest.approx(140 / 200, abs=0.01)
    browser.type(browser.one("input"), "draw")
    assert browser.one(".matched").text == "Matched: 25.0%"

    boxes["parse"].click()
    browser.screenshot("flamegraph-zoomed")
    assert set(browser.boxes()) == {"all", "main", "parse", "scan"}
    assert share("scan") == pytest.approx(120 / 140, abs=0.01)
    browser.one(".reset").click()
    assert share("scan") == pytest.approx(120 / 200, abs=0.01)


def test_the_flame_graphs_filters(browser, server):
    browser.driver.get(f"{server.url}/shop/-/flamegraph")
    assert browser.texts("[name=upid] option") == ["all", "shop 100 (170)", "till 200 (30)"]
    browser.click(browser.all("[name=upid] option")[2])
    assert browser.texts("[name=utid] option") == ["all", "till 200 (30)"]
    browser.one("[name=start]").send_keys("2.5")
    browser.click(browser.one("input[type=submit]"))
    assert set(browser.boxes()) == {"all", "main", hosts.MARKUP}
    browser.screenshot("flamegraph-filtered")

    browser.driver.switch_to.default_content()
    browser.follow("View and edit SQL")
    assert parse_qs(urlsplit(browser.driver.current_url).query)["start"] == ["2.5"]
    assert "10 samples" in browser.one("td.col-svg").text


def test_a_waiting_page_loads_by_itself(browser, slow_server):
    browser.driver.get(f"{slow_server.url}/large/hottest_functions")
    browser.screenshot("reading")
    assert '"GET /large/hottest_functions HTTP/1.1" 503' in slow_server.log.read_text()
    slow_server.release()
    assert browser.one("td.col-self_samples").text == "2000120"


def test_the_overview_fills_in_without_a_reload(browser, slow_server):
    browser.driver.get(f"{slow_server.url}/large")
    browser.driver.execute_script("window.stayed = true")
    browser.screenshot("overview-reading")
    assert browser.all("progress")
    slow_server.release()
    assert browser.one("td.function").text == "scan"
    assert browser.driver.execute_script("return window.stayed")
