import re

import pytest

from fedledger.network.process import Child, free_port
from tests.commands import PATH, ROOT, eventually

pytestmark = pytest.mark.slow


def test_the_consortium_page_leads_to_a_published_model(tmp_path):
    script = "\n".join(re.findall(r"```sh\n(.*?)```", (ROOT / "docs" / "consortium.md").read_text(), re.DOTALL))
    (tmp_path / "examples").symlink_to(ROOT / "examples")
    (tmp_path / "page.sh").write_text(f"set -e\ncd {tmp_path}\n{script}".replace("/tcp/4001", f"/tcp/{free_port()}"))
    with Child("the page", ["bash", tmp_path / "page.sh"], log := tmp_path / "log", {"PATH": PATH}) as page:
        eventually(lambda: page.exit_code() is not None, seconds=420)
    assert page.exit_code() == 0, log.read_text()[-3000:]
    assert re.search(
        r"Published task 1 at 0x.*prediction,score,warning\n(benign|malignant),.*The audit passed",
        log.read_text(),
        re.DOTALL,
    )


def test_every_link_between_pages_leads_somewhere():
    pages = [ROOT / "README.md", *(ROOT / "docs").glob("*.md")]
    links = [(page, link) for page in pages for link in re.findall(r"\]\(([^)#]+)", page.read_text())]
    assert len(links) > 20
    assert not [(page.name, link) for page, link in links if not (page.parent / link).exists()]
