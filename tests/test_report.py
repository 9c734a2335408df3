"""The HTML report, in headless Chromium."""

import shutil
from itertools import combinations

import pytest
from selenium import webdriver
from selenium.webdriver.common.by import By
from selenium.webdriver.common.keys import Keys

from orchestrator import Runs
from orchestrator import events as e
from orchestrator.messages import Failure, Step, TaskTime
from tests import imagined
from tests.site import play, sh, wait_until

HOSTILE = "<img src=x onerror=alert(1)>\"'></pre></script>{{7*7}}[/bold]\x1b[2J\u202e\udcff"


@pytest.fixture(scope="module")
def browser():
    if not (shutil.which("chromium") and shutil.which("chromedriver")):
        pytest.skip("needs Debian's chromium and chromium-driver")
    options = webdriver.ChromeOptions()
    options.binary_location = shutil.which("chromium")
    for flag in ("headless", "no-sandbox", "disable-gpu", "disable-dev-shm-usage", "window-size=1280,900"):
        options.add_argument(f"--{flag}")
    options.add_argument("--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1, EXCLUDE localhost")
    options.set_capability("goog:loggingPrefs", {"browser": "ALL"})
    with webdriver.Chrome(options, webdriver.ChromeService(shutil.which("chromedriver"))) as driver:
        yield driver


@pytest.fixture
def page(site, browser):
    """Writes and opens the latest run's report. Gives a function that reads the text of what a selector finds."""

    def open_it():
        assert site.cli("report", "-o", "run.html").code == 0
        browser.get((site.root / "run.html").as_uri())
        assert browser.execute_script("return performance.getEntriesByType('resource')") == []
        assert browser.get_log("browser") == []
        return texts

    def texts(selector, what="each.innerText"):
        return browser.execute_script(
            f"return [...document.querySelectorAll(arguments[0])].map(each => {what})", selector
        )

    return open_it


def test_a_real_run_while_it_is_live_and_after_a_retry_and_a_resume(site, page):
    site.hosts(web=2)
    unpack = sh("log $h; await '[ -e go ]'; [ $h = web1 -o -e fixed ] || { echo disk full; exit 1; }", name="Unpack")
    site.playbook(play(sh("true"), hosts="localhost", name="Prepare"), play(unpack, serial=2, name="Upgrade"))
    process = site.start(site.command(*site.hooks(), "--quota", "web=1", "--retries", "1", "--pause", "0.3"))
    wait_until(lambda: "web1" in site.log)
    texts = page()
    assert texts("h1") == ["Run 1 is running"] and texts(".host", "each.title")[0].startswith("web1, in progress")
    (site.out / "go").touch()
    assert site.finish(process).code == 2
    assert "Out of service: web2" in page()("header")[0]
    (site.out / "fixed").touch()
    assert site.cli("resume").code == 0

    texts = page()
    assert texts("h2")[:3] == ["play 1 (Prepare)", "play 2 (Upgrade)", "play 2 (Upgrade), resumed"]
    steps = texts(".host", "[each.firstChild.textContent, ...[...each.querySelectorAll('i')].map(i => i.className)]")
    assert [" ".join(each) for each in steps] == [
        "web1 drain plays restore pause",
        "web2 drain plays plays",
        "web2 drain plays restore",
    ]
    final, retried = texts(".failure")
    assert "site.yml:" in final and "Unpack" in final and "disk full" in final and "tried again" in retried
    assert texts("figcaption")[1] == "web at most 1 out, quota 1 (dashed)"
    assert any("Unpack" in row for row in texts(".tasks tr"))
    assert Runs().report().startswith("<!doctype html>")


def visit(host, start, end):
    yield from (e.HostStarted(host, time=start), e.StepStarted(host, Step.PLAYS, time=start))
    yield from (e.HostDone(host, end - start, time=end), e.HostEnded(host, True, time=end)) if end else ()


def test_places_and_figures_follow_from_the_times(site, page):
    # Two slots take 10+10+10 beside 40. Batches of two would take max(10, 40) + max(10, 10).
    visits = [visit("a", 0, 10), visit("b", 0, 40), visit("c", 10, 20), visit("d", 20, 30), visit("e", 30, 0)]
    started = e.StageStarted((1,), True, tuple("abcde"), "", 2, batches=(2,), time=0)
    imagined.store([started, *sorted((each for own in visits for each in own), key=lambda each: each.time)], site.state)
    texts = page()
    assert texts("h1") == ["Run 1 is interrupted"]
    places = texts(".slot", "[...each.querySelectorAll('.host')].map(host => host.style.left + host.style.width)")
    assert places == [["0%25%", "25%25%", "50%25%", "75%25%"], ["0%100%"]]
    assert texts(".host", "each.title")[3].startswith("e, interrupted")
    assert texts(".against .number") == ["40s", "50s"] and "estimate" in texts(".against th")[1]
    assert texts(".hosts td")[:2] == ["b", "40s"]


def test_5000_hosts_can_be_searched_and_zoomed_in_light_and_dark(site, page, browser):
    imagined.store(imagined.roll(5000, 50, failing={"pool2-0007"}), site.state)
    texts = page()
    assert len(texts(".host", "1")) == 5000 and len(texts(".slot", "1")) == 50
    assert texts("figcaption")[1:] == [f"pool{n} at most 13 out, quota 13 (dashed)" for n in (1, 2, 3, 4)]
    assert (site.root / "run.html").stat().st_size < 3_000_000
    browser.find_element(By.CSS_SELECTOR, "[type=range]").send_keys(Keys.END)
    browser.execute_script(
        "const box = document.querySelector('[type=search]'); box.value = 'pool4-1200';"
        "box.dispatchEvent(new Event('input'))"
    )
    (box,) = texts(".found b", "each.getBoundingClientRect()")
    assert 0 < box["top"] < 900 and 0 < box["right"] < 1280 and box["width"] > 40
    assert texts(".detail")[0].startswith("pool4-1200, done")


def test_steps_differ_without_colour_and_text_is_legible_in_light_and_dark(site, page, browser):
    imagined.store(imagined.roll(8, 2), site.state)
    texts = page()
    shapes = texts(".legend i", "getComputedStyle(each).backgroundImage.replace(/rgba?\\(.*?\\)/g, '')")
    assert texts(".legend li") == ["drain", "work", "verify", "restore", "pause"]
    assert all(one != other for one, other in combinations(shapes, 2))
    for scheme, lighter in (("dark", "color"), ("light", "backgroundColor")):
        browser.execute_cdp_cmd(
            "Emulation.setEmulatedMedia", {"features": [{"name": "prefers-color-scheme", "value": scheme}]}
        )
        greens = {
            part: int(texts("body", f"getComputedStyle(each).{part}")[0].split(",")[1])
            for part in ("color", "backgroundColor")
        }
        assert greens.pop(lighter) - greens.popitem()[1] > 180


def test_names_and_messages_stay_text(site, page):
    quota = e.StageQuota(HOSTILE, 1, (HOSTILE,))
    events = [
        e.StageStarted((1,), True, (HOSTILE, HOSTILE + "2"), HOSTILE * 2, 1, (quota,), title=HOSTILE),
        e.Notice(HOSTILE),
        e.HostStarted(HOSTILE),
        e.StepStarted(HOSTILE, Step.DRAIN, HOSTILE),
        e.StepDone(HOSTILE, Step.DRAIN, HOSTILE, (TaskTime(HOSTILE, HOSTILE, 1),)),
        e.HostFailed(HOSTILE, Step.DRAIN, (Failure(HOSTILE, HOSTILE, HOSTILE, HOSTILE),), balancer=HOSTILE),
        e.HostEnded(HOSTILE, False),
    ]
    imagined.store(events, site.state)
    texts = page()
    shown = "<img src=x onerror=alert(1)>\"'></pre></script>{{7*7}}[/bold]\\x1b[2J\\u202e\\udcff"
    assert texts("img") == [] and len(texts("script")) == 1
    assert texts(".failure pre") == [shown] and texts("h2")[0] == shown
    assert texts(".host", "each.title")[0].startswith(shown)
    assert site.cli("status").stdout.replace("\n", "").isprintable()


def test_only_the_named_page_is_written(site):
    assert "There is no run" in site.cli("report", "-o", "run.html").stderr
    imagined.store(imagined.roll(4, 2), site.state)
    (site.root / "link.html").symlink_to("hosts.ini")
    before = {path: path.is_file() and path.read_bytes() for path in site.root.iterdir()}
    for name in ("hosts.ini", "link.html", "out", "missing/run.html"):
        ran = site.cli("report", "-o", name)
        assert ran.code == 1 and f"-o {name}:" in ran.stderr
    assert {path: path.is_file() and path.read_bytes() for path in site.root.iterdir()} == before
    site.write("run.html", "old")
    assert site.cli("report", "1", "-o", "run.html").code == 0
    assert "Run 1" in (site.root / "run.html").read_text()
    assert set(site.root.iterdir()) == {*before, site.root / "run.html"}
