import json

import pyarrow.compute as pc
import pytest

from dialogrank.analyses.registry import TABLES
from dialogrank.report import details
from dialogrank.storage.output import Output

expect = pytest.importorskip("playwright.sync_api", reason="the browser tests need `pip install playwright`").expect

MARKUP = [
    "</script><script>alert(1)</script> hello",
    "<img src=x onerror=alert(1)> <b>bold</b> &amp; <!-- comment",
    "$script ${style} \\u003c \"quoted\" 'single' (a+b)*[c] quoi ? bien !",
]


def as_stream(folder):
    run = json.loads((folder / "run.json").read_text())
    (folder / "run.json").write_text(json.dumps(run | {"command": "stream"}))


def test_search_filter_open_a_conversation_and_click_its_timeline(open_report, demo):
    page = open_report(demo)
    expect(page.locator(".card").first).to_contain_text("call-017")
    expect(page.locator(".card .quote").first).to_contain_text("airbag")
    listed = page.locator(".listing tbody tr")

    page.get_by_label("queue", exact=True).select_option(label="roadside")
    expect(listed).to_have_count(7)
    page.get_by_role("searchbox", name="Search").fill("potholes")
    expect(listed).to_have_count(1)
    page.get_by_role("button", name="Clear").click()
    page.get_by_role("searchbox", name="Search").fill("collarbone")
    expect(listed).to_have_count(1)

    listed.get_by_role("link", name="call-017").click()
    current = page.locator(".line.current")
    expect(current).to_contain_text("collarbone")
    expect(page.locator(".plot")).to_have_count(2)
    expect(page.locator(".speakers")).to_contain_text("Longest monologue")
    timeline = page.get_by_role("slider", name="Timeline")
    timeline.click(position={"x": timeline.bounding_box()["width"] - 2, "y": 30})
    expect(current).to_contain_text("take care")
    expect(current).to_be_in_viewport()
    page.locator(".timeline .alert").first.click()
    expect(current).to_contain_text("Alert")

    page.go_back()
    expect(page.get_by_role("searchbox", name="Search")).to_have_value("collarbone")


def test_the_keyboard_alone_will_do(open_report, demo):
    page = open_report(demo)
    page.keyboard.press("/")
    page.keyboard.type("call-017")
    expect(page.locator(".listing tbody tr")).to_have_count(1)
    page.locator(".listing").get_by_role("link", name="call-017").press("Enter")
    page.get_by_role("slider", name="Timeline").press("Home")
    page.keyboard.press("ArrowRight")
    expect(page.locator(".line.current")).to_contain_text("I was in an accident")
    page.keyboard.press("/")
    page.keyboard.type("insurance\n")
    expect(page.locator(".line.current mark")).to_have_text("insurance")


def test_each_act_covers_the_words_that_the_table_gives_it(open_report, demo):
    page = open_report(demo, "call-002")
    shown = page.locator(".line p > span").evaluate_all("spans => spans.map(s => [s.className, s.textContent])")
    acts = Output(demo).table("acts", filter=pc.field("conversation_id") == "call-002").to_pylist()

    def words(spans):
        return sorted((kind, word) for kind, text in spans for word in text.split())

    assert words(shown) == words((act["basic_act"], act["text"]) for act in acts)


def test_markup_shows_as_text(open_report, analyzed):
    name, speaker, queue = "<i>id</i>&part=#1", "<u>Speaker</u>", "</select><s>queue</s>"
    rows = [{"conversation_id": name, "speaker": speaker, "text": text, "<q>": queue} for text in MARKUP]
    out = analyzed([*rows, {"conversation_id": "plain", "text": "hello bold world"}], "--watch", "hello", "--no-mask")
    page = open_report(out)
    page.get_by_label("<q>", exact=True).select_option(label=queue)
    page.get_by_role("searchbox", name="Search").fill("(a+b)*[")
    page.get_by_role("searchbox", name="Search").fill("")
    page.locator(".listing").get_by_role("link", name=name).click()
    expect(page.locator("#conversation h1")).to_have_text(name)
    expect(page.locator(".line p")).to_have_text(
        Output(out).table("utterances", filter=pc.field("speaker") == speaker)["text"].to_pylist()
    )
    expect(page.locator(".transcript")).to_contain_text("<script>alert(1)</script>")
    expect(page.locator(".who").first).to_have_text(speaker)
    assert page.locator("main").locator("script, img, b, u, s, q").count() == 0


def test_one_conversation_opens_at_once_and_a_long_one_turns_its_pages(open_report, analyzed):
    page = open_report(
        analyzed([{"conversation_id": "long", "text": f"line {n} here"} for n in range(2000)], "--no-mask")
    )
    expect(page.locator(".heading").first).to_contain_text("times are estimated")
    page.get_by_role("slider", name="Timeline").press("End")
    expect(page.locator(".line.current")).to_contain_text("line 1999 here")
    page.get_by_role("button", name="Earlier lines").click()
    expect(page.locator(".line.current")).to_contain_text("line 1499 here")


def test_it_says_what_it_left_out_and_how_to_see_it(open_report, demo, monkeypatch):
    monkeypatch.setattr(details, "MAX_IN_FULL", 3)
    page = open_report(demo)
    expect(page.locator(".note")).to_contain_text("3 most notable in full")
    link = page.locator(".listing tbody tr").nth(10).get_by_role("link")
    name = link.text_content()
    link.click()
    expect(page.locator("#conversation .note")).to_contain_text(f"--conversation={name}")


def test_a_running_stream_shows_its_open_conversations(open_report, demo_copy, rewrite):
    for name in ("conversations", "terms", "counts", "speakers", "acts"):
        rewrite(name, lambda table: table.filter(pc.field("conversation_id") != "call-017"))
    as_stream(demo_copy)
    page = open_report(demo_copy)
    page.get_by_label("Flag", exact=True).select_option("Still open")
    expect(page.locator(".listing tbody tr")).to_contain_text(["airbag"])
    page.locator(".alerts").get_by_role("link").first.click()
    expect(page.locator(".heading").first).to_contain_text("Still open")
    expect(page.locator(".line.current")).to_contain_text("Alert")


def test_an_alert_shows_before_its_conversation_has_any_other_row(open_report, demo_copy, rewrite):
    for name in TABLES.keys() - {"alerts"}:
        rewrite(name, lambda table: table.slice(0, 0))
    as_stream(demo_copy)
    page = open_report(demo_copy, "call-017")
    expect(page.locator("#conversation")).to_contain_text("Still open")
    page.get_by_role("slider", name="Timeline").click()


def test_empty_tables(open_report, demo_copy, rewrite):
    for name in TABLES:
        rewrite(name, lambda table: table.slice(0, 0))
    as_stream(demo_copy)
    expect(open_report(demo_copy).locator("#overview")).to_contain_text("No conversations yet")


def test_files_are_named_without_the_folder_they_share_and_rejects_say_why(open_report, command, tmp_path):
    files = {"mon/call.txt": "Ann: my battery is flat", "tue/call.txt": "Bo: the screen is black", "a.csv": "a,b\n1,2"}
    for name, text in files.items():
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(text)
    command("analyze", tmp_path / "in", "-o", tmp_path / "out", "--model", "fast")
    page = open_report(tmp_path / "out")
    assert sorted(page.locator(".listing tbody a").all_inner_texts()) == ["mon/call.txt", "tue/call.txt"]
    page.get_by_text("1 record could not be read").click()
    expect(page.get_by_text("a.csv:1 no text or word column")).to_be_visible()
    page.get_by_role("link", name="tue/call.txt").click()
    expect(page).to_have_title("tue/call.txt · dialogrank")


def test_alerts_can_be_read_on_a_phone(open_report, demo):
    page = open_report(demo)
    page.set_viewport_size({"width": 390, "height": 800})
    quote = page.locator(".alerts .quote").first.bounding_box()
    assert quote["width"] > 250
    assert quote["x"] + quote["width"] <= 390


def test_choosing_a_theme_lists_its_conversations(open_report, demo):
    page = open_report(demo)
    expect(page.locator(".card").first).to_contain_text("Nearest theme")
    page.locator(".themes").get_by_role("button", name="lease payment").first.click()
    expect(page.locator(".listing tbody tr").first).to_contain_text("lease payment")
