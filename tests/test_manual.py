"""The manual's examples work as written.

A yaml or ini block that begins with `# NAME` is a file. In a console block, each line after a command must be in its
output, where `...` stands for any text.
"""

import re
import sys
from pathlib import Path

import pytest

from orchestrator.policy.call import Call
from tests import reference
from tests.site import BIN

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").rglob("*.md"))]
EXAMPLES = [ROOT / "docs/first-roll.md", ROOT / "docs/library.md", *sorted((ROOT / "docs/situations").iterdir())]


def blocks(page):
    return re.findall(r"^```(\w+)\n(.*?)^```", page.read_text(), re.S | re.M)


@pytest.mark.parametrize("page", EXAMPLES, ids=lambda page: page.stem)
def test_examples(site, page):
    site.env["PATH"] = f"{BIN}:{site.env['PATH']}"
    ran = []
    for language, text in blocks(page):
        if language in ("yaml", "ini"):
            site.write(text.splitlines()[0].removeprefix("# "), text)
        elif language == "python":
            ran.append(site.run([sys.executable, "-c", text]))
            assert ran[-1].code == 0
        for command, shown in re.findall(r"^\$ (.*)\n((?:[^$].*\n)*)", text, re.M):
            ran.append(site.run(["sh", "-c", command]))
            assert ran[-1].code == int(command.partition("# exits ")[2] or 0)
            for line in shown.splitlines():
                assert re.search(f"^{'.*'.join(map(re.escape, line.split('...')))}$", ran[-1].said, re.M), line
    assert ran


def test_the_reference_page_has_the_declared_options():
    assert reference.PAGE.read_text() == reference.page(), "run: python -m tests.reference"


def test_the_reference_pages_config_file_is_valid(site):
    ((_, text),) = blocks(reference.PAGE)
    options, _ = Call.of([], [], {"config": site.write("roll.yml", text)}).read()
    assert [(given.key, given.value) for given in options.pause] == [("", 90), ("storage", 300)]


def test_every_link_leads_somewhere():
    def anchors(page):
        headings = re.findall(r"^#+ (.*)", page.read_text(), re.M)
        return {"", *(re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings)}

    links = [
        (page, *link) for page in PAGES for link in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", page.read_text())
    ]
    targets = [(page.parent / (path or page.name), anchor) for page, path, anchor in links]
    assert [
        (str(to), anchor) for to, anchor in targets if not to.exists() or (anchor and anchor not in anchors(to))
    ] == []
