"""The page of ten solvers and a hundred instances, in a real browser."""

import html
import json
import os
import re
import shutil
import subprocess

import pytest

from mapbench.reporting.comparison import write_report
from mapbench.reporting.text_tables import printable
from tests.reporting.campaigns import AWKWARD_NAMES, campaign, random_records

CHROMIUM = shutil.which("chromium")
FLAGS = (
    "--headless --disable-gpu --disable-quic --no-first-run --disable-background-networking "
    "--disable-component-update --disable-sync --dump-dom"
)
# Appended to the page. It unfolds everything, and leaves its findings in the place of the body.
PROBE = """<script>
const all = (selector) => [...document.querySelectorAll(selector)];
all("details").forEach((section) => { section.open = true; });
const overflows = (width) => {
  document.body.style.width = `${width}px`;
  return document.body.scrollWidth > width;
};
const sticksOut = (text) => {
  const box = text.getBBox(), frame = text.ownerSVGElement.viewBox.baseVal;
  return box.x < 0 || box.x + box.width > frame.width;
};
document.body.textContent = JSON.stringify({
  title: document.title,
  scripts: all("script").length,
  fetching: all("[src], link:not([href^='data:'])").length,
  legend: all("#plots figure:first-of-type .legend li").map((item) => item.textContent),
  instances: all("#instances .folded[id]").length,
  drawn: all("#instances .charts").filter((charts) => charts.querySelector(".series")).length,
  brokenLinks: all("a").filter((link) => !document.getElementById(link.hash.slice(1))).length,
  clipped: all(".charts text").filter(sticksOut).map((text) => text.textContent),
  overflowing: [1100, 360].filter(overflows),
});
</script>"""


@pytest.mark.skipif(not CHROMIUM, reason="needs chromium")
def test_the_page_in_a_browser(tmp_path):
    instances = [*AWKWARD_NAMES, *(f"instance-{number}" for number in range(90))]
    write_report(campaign(*random_records(0, AWKWARD_NAMES, instances, 1), title=AWKWARD_NAMES[0]), tmp_path)
    page = tmp_path / "report.html"
    assert page.stat().st_size < 4e6
    page.write_text(page.read_text("utf-8").replace("</body>", f"{PROBE}</body>"), "utf-8")

    as_root = hasattr(os, "geteuid") and os.geteuid() == 0
    command = [
        CHROMIUM,
        *FLAGS.split(),
        *["--no-sandbox"] * as_root,
        f"--user-data-dir={tmp_path / 'profile'}",
    ]
    dom = subprocess.run([*command, page.as_uri()], capture_output=True, check=True, timeout=120).stdout
    found = json.loads(html.unescape(re.search(r"<body[^>]*>(.*)</body>", dom.decode(), re.DOTALL)[1]))

    assert sorted(found.pop("legend")) == sorted(map(printable, AWKWARD_NAMES))
    assert found.pop("drawn") > 60
    assert found == {
        "title": AWKWARD_NAMES[0],
        "scripts": 1,
        "fetching": 0,
        "instances": 100,
        "brokenLinks": 0,
        "clipped": [],
        "overflowing": [],
    }
