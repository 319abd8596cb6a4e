import random
import shutil
from datetime import datetime, timedelta

import pytest

from dialogrank.report import render_report
from dialogrank.storage.output import Output

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]


@pytest.fixture(scope="session")
def browser():
    playwright = pytest.importorskip("playwright.sync_api", reason="the browser tests need `pip install playwright`")
    program = next(filter(None, map(shutil.which, ("chromium", "chromium-browser", "google-chrome"))), None)
    if not program:
        pytest.skip("the browser tests need Chromium on PATH")
    with playwright.sync_playwright() as driver:
        browser = driver.chromium.launch(executable_path=program, args=QUIET)
        yield browser
        browser.close()


@pytest.fixture
def open_report(browser, tmp_path):
    """Opens the report of an output folder. The test fails if the page logs an error or asks for anything."""
    context, troubles = browser.new_context(viewport={"width": 1300, "height": 700}, offline=True), []
    context.set_default_timeout(8_000)
    file = tmp_path / "page.html"

    def open_page(folder, *conversation_ids, **options):
        file.write_text(render_report(Output(folder), conversation_ids, **options), encoding="utf-8")
        page = context.new_page()
        page.on("console", lambda message: message.type in ("error", "warning") and troubles.append(message.text))
        page.on("pageerror", troubles.append)
        page.on("dialog", troubles.append)
        page.on("request", lambda request: request.url.startswith(tmp_path.as_uri()) or troubles.append(request.url))
        page.goto(file.as_uri())
        page.locator("main:not([hidden]) h1").wait_for()
        return page

    yield open_page
    context.close()
    assert not troubles


@pytest.fixture
def analyzed(command, tmp_path):
    """The output folder for some native rows."""
    from tests.processes import write_lines

    def analyze(rows, *options):
        source = write_lines(tmp_path / "in" / "rows.jsonl", rows)
        status, _, error = command("analyze", source, "-o", tmp_path / "out", "--model", "fast", *options)
        assert status == 0, error
        return tmp_path / "out"

    return analyze


@pytest.fixture(scope="session")
def dated(demo, tmp_path_factory):
    """The demo's calls six times over, with other dates, agents and queues, of which some are blank."""
    from tests.processes import run, write_lines

    chance, folder, rows = random.Random(0), tmp_path_factory.mktemp("dated"), []
    said = Output(demo).table("utterances", ["conversation_id", "speaker", "role", "start", "end", "text"])
    said = said.sort_by([("conversation_id", "ascending"), ("start", "ascending")]).to_pylist()
    for copy in range(6):
        facts = {}
        for row in said:
            name = f"{row['conversation_id']}-{copy}"
            if name not in facts:
                started = datetime(2026, 3, 4) + timedelta(minutes=chance.randrange(80 * 1440))
                facts[name] = {
                    "started_at": started.isoformat() if chance.random() > 0.05 else None,
                    "agent": chance.choice(["Maria", "Ben", "Chen", None]),
                    "queue": chance.choice(["billing", "=1+1", 'app, "new"']),
                }
            rows.append(row | {"conversation_id": name} | facts[name])
    finished = run("analyze", write_lines(folder / "rows.jsonl", rows), "-o", folder / "out", "--model", "fast")
    assert finished.returncode == 0, finished.stderr
    return folder / "out"


@pytest.fixture
def demo_copy(demo, tmp_path):
    return shutil.copytree(demo, tmp_path / "demo")


@pytest.fixture
def rewrite(demo_copy):
    """Changes one table of the copy of the demo's output."""
    import pyarrow.parquet as pq

    def change(name, function):
        table = function(Output(demo_copy).table(name))
        for file in (demo_copy / name).iterdir():
            file.unlink()
        pq.write_table(table, demo_copy / name / "part-0.parquet")

    return change
