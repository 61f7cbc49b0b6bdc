"""`wavenn inspect --html`, as a real browser shows it."""

import shutil
import subprocess
from html.parser import HTMLParser

import pytest

from session import samples

HOSTILE = [
    "</script><script>document.title='owned'</script>",
    "<img src=x onerror=\"document.title='owned'\"><!--",
    "\x1b[2J&amp; @SUMMARY@ \u2028 ünï",
]


class Page(HTMLParser):
    """The tags of a rendered page, its visible text, and the cells of its table."""

    def __init__(self, markup):
        super().__init__()
        self.tags, self.rows, self.text, self.open = [], [], "", None
        self.feed(markup)

    def handle_starttag(self, tag, attributes):
        self.tags.append((tag, dict(attributes)))
        self.open = tag
        if tag == "tr":
            self.rows.append([])
        if tag == "td":
            self.rows[-1].append("")

    def handle_endtag(self, tag):
        self.open = None

    def handle_data(self, data):
        if self.open in ("td", "bdi"):
            self.rows[-1][-1] += data
        if self.open not in ("script", "style"):
            self.text += data

    def all(self, wanted):
        return [attributes for tag, attributes in self.tags if tag == wanted]


@pytest.fixture
def render(wavenn, lacking, tmp_path):
    browser = shutil.which("chromium") or lacking("chromium")

    def call(path):
        page = tmp_path / "page.html"
        wavenn("inspect", path, "--html", page)
        flags = ["--headless", "--no-sandbox", "--disable-gpu", "--disable-background-networking"]
        flags += ["--host-resolver-rules=MAP * ~NOTFOUND", f"--user-data-dir={tmp_path}/profile"]
        command = [browser, *flags, "--dump-dom", page.as_uri()]
        return Page(
            subprocess.run(command, capture_output=True, check=True, timeout=120).stdout.decode()
        )

    return call


def test_the_page_shows_the_graph_the_cycles_and_the_verdict(wavenn, render, package):
    page, summary = render(package), wavenn.json("inspect", package)
    assert "Qualified on the simulator" in page.text
    assert f"{summary['cycles']:,}" in page.text and "estimate" in page.text
    assert [row[:2] for row in page.rows[1:]] == [
        ["first", "Conv"],
        ["relu", "Relu"],
        ["second", "Conv"],
    ]
    last = summary["nodes"][-1]
    distance = f"{last['cycles'] / last['floor']:.1f}"
    assert page.rows[-1][6:9] == [last["bound"], f"{last['traffic']:,}", distance]
    assert page.rows[-1][9] == f"{summary['receipt']['snr_db']:.1f}"
    assert [dot["fill"] for dot in page.all("circle")] == [
        f"var(--{node['engine']})" for node in summary["nodes"]
    ]
    assert len(page.all("path")) == 2
    assert not any("src" in attributes or "href" in attributes for _, attributes in page.tags)


def test_hostile_names_stay_text(wavenn, render, tmp_path):
    model = samples.network(tmp_path / "<b>model.onnx", names=HOSTILE)
    page = render(model)
    assert [row[0] for row in page.rows[1:]] == HOSTILE
    assert len(page.all("script")) == 2 and not page.all("img")
    assert "<b>model.onnx - wavenn inspect" in page.text
    terminal = wavenn("inspect", model).stdout
    assert "\x1b" not in terminal and "[2J" in terminal
