"""Times `render_report` on outputs of different shapes, and the page's opening in Chromium where there is one.

python -m benchmarks.report [SHARED] [--large]
"""

import argparse
import io
import math
import shutil
import tempfile
import time
from collections.abc import Iterable
from contextlib import redirect_stdout
from pathlib import Path

import pyarrow as pa

from benchmarks import shapes
from dialogrank.cli.main import main as dialogrank
from dialogrank.report import write_report
from dialogrank.storage.output import Output

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--no-first-run"]
VIEWS = ["flag=Any+flag", "by.queue=product_defect", "q=order", "q=%22promo+code%22", "sort=-words"]
APPLY = """view => new Promise((done) => {
    const started = performance.now();
    const finish = () => done((document.body.offsetHeight, performance.now() - started) / 1000);
    addEventListener("hashchange", finish, { once: true });
    location.hash = view;
})"""


def inputs(shared: Path, large: bool) -> dict[str, Iterable[pa.Table]]:
    chosen = {
        "one call": [shapes.meetings(shared, "ami").slice(0, 600)],
        "ICSI": shapes.icsi(shared, 1),
        "10,000 chats": shapes.chats(shared, 1),
    }
    if large:
        chosen["ten times ICSI"] = shapes.icsi(shared, 10)
        chosen["100,000 chats"] = shapes.chats(shared, 10)
        chosen["one conversation of a million words"] = shapes.one_conversation(shared, 10)
    return chosen


def browser_seconds(page_file: Path) -> tuple[float, float, float]:
    """To open by the clock and in CPU time of the page's process; and the slowest filter. NaN without Chromium."""
    if not (program := shutil.which("chromium")):
        return math.nan, math.nan, math.nan
    from playwright.sync_api import sync_playwright

    with sync_playwright() as driver:
        page = driver.chromium.launch(executable_path=program, args=QUIET).new_page()
        session = page.context.new_cdp_session(page)
        session.send("Performance.enable")
        started = time.perf_counter()
        page.goto(page_file.as_uri())
        page.locator("main:not([hidden]) h1").wait_for()
        seconds = time.perf_counter() - started
        metrics = {metric["name"]: metric["value"] for metric in session.send("Performance.getMetrics")["metrics"]}
        page.wait_for_timeout(1000)  # The search index is unpacked after the page has opened.
        return seconds, metrics["ProcessTime"], max(page.evaluate(APPLY, view) for view in VIEWS)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("shared", nargs="?", type=Path, default=Path("../shared"))
    parser.add_argument("--large", action="store_true", help="add the large inputs, which take minutes to analyze")
    arguments = parser.parse_args()
    print("| Output | CPU seconds to write | MB | Seconds to open | CPU seconds to open | Seconds to filter |")
    print("|---" * 6 + "|")
    for name, tables in inputs(arguments.shared, arguments.large).items():
        with tempfile.TemporaryDirectory() as folder:
            source, out = shapes.write(tables, Path(folder, "in.parquet")), Path(folder, "out")
            with redirect_stdout(io.StringIO()):
                dialogrank(["analyze", str(source), "-o", str(out), "--model", "fast"])
            write_report(Output(out))  # Loads the kernels, as the analysis has done by the time it writes the report.
            started = time.process_time()
            page = Path(write_report(Output(out)).path)
            seconds = time.process_time() - started
            figures = (seconds, page.stat().st_size / 1e6, *browser_seconds(page))
            print(f"| {name} | {' | '.join(f'{figure:.2f}' for figure in figures)} |", flush=True)


if __name__ == "__main__":
    main()
