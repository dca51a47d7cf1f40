import csv
import io
import re
import shutil

import httpx
import pytest
from playwright.sync_api import sync_playwright

from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home
from fedledger.runtime.keys import development_keys
from tests.commands import call, eventually, start, stop

pytestmark = [pytest.mark.slow, pytest.mark.skipif(not shutil.which("chromium"), reason="chromium is not on PATH")]

HOSTILE = '=1+1<img src=x onerror="document.title=1">'


@pytest.fixture(scope="module")
def url(demo, tmp_path_factory):
    """Served from a home with no key, once a newcomer with a hostile name has proposed a second task."""
    root = tmp_path_factory.mktemp("dashboard")
    with connect(Home(demo.home)) as connection:
        joining = ("--consortium", demo.home / "consortium.json")
        addresses = [development_keys(Home(root / role)).address for role in ("coordinator", "trainer")]
        call("network", "fund", *addresses, "--home", demo.home)
        for role, name in (("coordinator", f"{HOSTILE} Ltd"), ("trainer", HOSTILE)):
            call(role, "register", "--name", name, *joining, "--home", root / role)
        call("auditor", "admit", addresses[0], "--home", demo.home)
        purpose = ("--purpose", f"{HOSTILE}\x1b[2J")
        call("coordinator", "init", "--from", 1, *purpose, "--output", root / "task.toml", "--home", demo.home)
        (root / "task.toml").write_text((root / "task.toml").read_text().replace("predecessor = 1", ""))
        call("coordinator", "propose", root / "task.toml", "--home", root / "coordinator")
        Home(root / "viewer").adopt(connection.consortium)
        shutil.copy(demo.home / "access.json", root / "viewer")
        process = start("auditor", "dashboard", "--port", 0, "--home", root / "viewer", log=root / "log")
        yield eventually(lambda: re.search(r"http://127.0.0.1:\d+", (root / "log").read_text()))[0]
        stop(process)


@pytest.fixture(scope="module")
def browser():
    with sync_playwright() as playwright:
        flags = ["--disable-background-networking", "--disable-component-update"]
        yield playwright.chromium.launch(executable_path=shutil.which("chromium"), args=flags)


@pytest.fixture
def page(browser, url):
    page, elsewhere = browser.new_page(), []
    page.on("request", lambda request: request.url.startswith((url, "file:", "data:")) or elsewhere.append(request.url))
    yield page
    page.close()
    assert not elsewhere


def test_the_overview_says_what_to_run_and_keeps_names_as_text(page, url):
    page.goto(url)
    duties = page.inner_text("#duties")
    assert "fedledger auditor admit 0x" in duties and "fedledger auditor approve --task 2" in duties
    assert HOSTILE[:40] in duties and HOSTILE[:40] in page.inner_text("#tasks")
    assert page.locator("img").count() == 0
    with page.expect_download() as download:
        page.click("text=Download participants.csv")
    rows = list(csv.reader(io.StringIO(download.value.path().read_text("utf-8-sig"))))
    assert rows[-1][0] == f"'{HOSTILE}"
    page.get_by_role("link", name="Task 2").click()
    assert "Waiting for an auditor's approval" in page.inner_text("#waiting")


def test_the_poisoner_stands_out_without_colour_and_leads_to_its_evidence(page, url):
    page.goto(f"{url}/task/1")
    cells = page.locator(".heat tbody tr", has_text="Trainer 5").locator("td")
    assert cells.all_inner_texts()[:4] == ["!", "!", "✕", ""]
    assert "1.0000" in page.locator("#money tr", has_text="Trainer 5").inner_text()
    assert page.locator("#audit tr", has_text="passed").count() >= 8
    cells.nth(2).click()
    row = page.locator("#updates tr", has_text="Trainer 5")
    assert "harmful" in row.inner_text()
    row.locator("a").nth(1).click()
    assert "It is encrypted" in page.inner_text("main")
    page.locator("#mentions a").click()
    assert "Settled" in page.inner_text("#events")
    page.click("text=Trainer 5")
    assert "reputation -50" in page.inner_text("main")


def test_a_prediction_can_be_tried_by_keyboard_alone(page, url, demo):
    def press(name):
        for _ in range(200):
            page.keyboard.press("Tab")
            if page.evaluate("document.activeElement.innerText") == name:
                with page.expect_navigation():
                    return page.keyboard.press("Enter")
        pytest.fail(f"{name} cannot be reached")

    page.goto(url)
    press("Task 1")
    press("Its model")
    assert "is the certified model" in page.inner_text("dl")
    patient = next(csv.DictReader(demo.rows.open()))
    for name, value in list(patient.items())[:-1]:
        page.get_by_label(name, exact=True).fill(value)
    press("Predict")
    assert page.inner_text("#answer") == patient["diagnosis"]
    page.get_by_label("mean area", exact=True).fill("large")
    press("Predict")
    assert "'large' is not a number" in page.get_by_role("alert").inner_text()


def test_every_link_leads_somewhere(url):
    with httpx.Client(base_url=url, trust_env=False) as client:
        seen, waiting = set(), {"/"}
        while waiting and len(seen) < 400:
            seen.add(path := waiting.pop())
            reply = client.get(path)
            assert reply.status_code == 200, path
            waiting |= {
                link if link[0] == "/" else path + link
                for link in re.findall(r'href="(/[^"]*|\?csv[^"]*)"', reply.text)
            } - seen
        assert len(seen) > 100
        assert client.get("/task/9").status_code == 404
        assert client.get("/", headers={"Host": "rebound.example"}).status_code == 400


def test_the_dossier_stands_alone_and_claims_no_compliance(page, demo, tmp_path):
    call("auditor", "report", tmp_path / "dossier.html", "--task", 1, "--home", demo.home)
    page.goto((tmp_path / "dossier.html").as_uri())
    assert [heading[0] for heading in page.locator("h2").all_inner_texts()[1:]] == list("123456789")
    assert page.locator("[href]:not([rel=icon]), script, [src]").count() == 0
    for expected in ("no claim of compliance", "To be supplied by a person", "Slashed", demo.printed["model_digest"]):
        assert expected in page.inner_text("main")
