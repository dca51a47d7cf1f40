import csv
import io
import re
import shutil

import httpx
import pytest

from fedledger.runtime.connection import connect
from fedledger.runtime.home import Home
from fedledger.runtime.keys import development_keys
from tests.browsing import chromium, dashboard, is_narrow_enough, needs_chromium
from tests.commands import call

pytestmark = [pytest.mark.slow, needs_chromium]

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
        with dashboard(root / "viewer") as url:
            yield url


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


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
    assert "its updates of rounds 1, 2, 3 fitted wrong labels" in page.inner_text(".case")
    assert "It lost its stake of 1 ETH" in page.inner_text(".case")
    assert page.locator("#ballots tr", has_text="Trainer 5").locator("td").all_inner_texts()[1:] == ["harmful"] * 3
    row = page.locator("#updates tr", has_text="Trainer 5")
    assert "harmful" in row.inner_text()
    row.locator("a").nth(1).click()
    assert "It is encrypted" in page.inner_text("main")
    page.locator("#mentions .hash a").click()
    assert "Settled" in page.inner_text("#events")
    page.click("text=Trainer 5")
    assert "reputation -50" in page.inner_text("main") and "was punished in round 3" in page.inner_text("#incidents")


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
    assert "'large' is not a number" in page.inner_text("[aria-invalid] + small")
    page.go_back()
    assert page.inner_text("#answer") == patient["diagnosis"] and patient["mean area"] not in page.url


def test_the_form_invents_nothing_and_says_what_each_value_did(page, url):
    def submit(**typed):
        page.goto(f"{url}/task/1/model")
        assert not any(field.input_value() for field in page.locator("form input").all())
        for name, value in typed.items():
            page.get_by_label(name.replace("_", " "), exact=True).fill(value)
        page.click("text=Predict >> nth=-1")
        page.wait_for_url("**tried=**")

    submit()
    assert "Fill in at least one field" in page.inner_text("#trial") and not page.locator("#answer").count()
    submit(mean_area="84,879", mean_radius="-4")
    radius, area = page.locator("[aria-invalid] + small").all_inner_texts()
    assert "is below 0" in radius and "usually" in radius and "thousands separator" in area
    assert not page.locator("#answer").count()
    submit(worst_radius="30", worst_texture="14")
    assert page.inner_text("#filled").count(" with ") == 28 and page.inner_text("#probability").endswith("%")
    effects = {row.split("\t")[0]: row.split("\t")[2] for row in page.locator("#why tbody tr").all_inner_texts()}
    assert effects == {"worst radius": "favours malignant", "worst texture": "favours benign"}


def test_each_page_fits_a_phone_and_a_mistyped_address_gets_a_page(page, url, demo):
    page.set_viewport_size({"width": 390, "height": 800})
    trainer = demo.printed["trainers"][4]["address"]
    for path in ("", "task/1/round/3", "task/1/model", "task/2", f"participant/{trainer}", "task/1"):
        page.goto(f"{url}/{path}")
        assert is_narrow_enough(page), path
    assert page.locator(".heat tbody th").first.bounding_box()["width"] < 120
    assert page.locator(".heat tbody th").first.inner_text().startswith("Trainer 5")
    for path in ("participant/0x12", "task/one", "nowhere"):
        assert page.goto(f"{url}/{path}").status == 404 and "no such page" in page.inner_text("#error")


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
    assert "no certificate" not in page.inner_text("main") and "just before the task was" in page.inner_text("main")
