"""Finding things in a conversation, stepping through them, and printing."""

from importlib.resources import files
from io import BytesIO

import pyarrow.compute as pc
import pytest

from dialogrank.queries.search import search
from dialogrank.salience.inflections import stems
from dialogrank.storage.output import Output
from tests.report.test_overview import cells, expect, visit

SAID = {
    "new": ["My new cards came to the wrong address."],
    "news": ["The news said that the car was recalled."],
    "cafe": ["We met at the café, and I couldn’t log-in."],
    "split": ["Please send the replacement", "battery by Friday."],
    "apart": ["The battery is flat, so I need a replacement."],
    "han": ["我的电池没电了"],
}
FOUND = {
    "news": ["news"],
    "car": ["news"],
    "add": [],
    "card": ["new"],
    "recalling": ["news"],
    "cafe": ["cafe"],
    "CAFÉ": ["cafe"],
    "couldn't": ["cafe"],
    "login": ["cafe"],
    '"log in"': ["cafe"],
    "“replacement battery”": ["split"],
    "batteries replacement": ["apart", "split"],
    "电池": ["han"],
}


def test_search_and_find_agree_on_what_a_match_is(open_report, analyzed):
    rows = [{"conversation_id": f"c.{len(n)}{n[-1]}", "speaker": "0", "text": t} for n in SAID for t in SAID[n]]
    ids = {name: f"c.{len(name)}{name[-1]}" for name in SAID}
    out = analyzed(rows, "--no-mask")
    page = open_report(out)
    for typed in ("cafe", '"the cafe"', "CAFÉ"):
        assert search(Output(out), typed)["conversation_id"][0].as_py() == ids["cafe"]
    for typed, names in FOUND.items():
        visit(page, {"q": typed})
        assert {line[0].split()[0] for line in cells(page, "listing")} == {ids[name] for name in names}, typed
        for name in names:
            visit(page, {"id": ids[name], "find": typed})
            expect(page.locator(".line.current mark").first).to_be_visible()
    visit(page, {"id": ids["new"], "find": "news"})
    expect(page.locator(".tally")).to_have_text("not said")
    expect(page.locator(".who").first).to_have_text("Speaker 0")


def test_an_alias_finds_every_spelling(open_report, analyzed, tmp_path):
    (tmp_path / "aliases.txt").write_text("kubernetes: cube netties\n")
    said = {"a": "We run Kubernetes here.", "b": "The cube netties cluster is down.", "c": "A cube of ice."}
    rows = [{"conversation_id": name, "text": text} for name, text in said.items()]
    page = open_report(analyzed(rows, "--no-mask", "--aliases", tmp_path / "aliases.txt"))
    for typed in ("kubernetes", "cube netties"):
        visit(page, {"q": typed})
        assert {line[0].split()[0] for line in cells(page, "listing")} == {"a", "b"}
    visit(page, {"id": "b", "find": "kubernetes"})
    expect(page.locator(".line.current mark").first).to_contain_text("cube")


def test_the_page_stems_words_as_the_search_command_does(browser):
    pieces = (files("dialogrank.encoder") / "data/pieces.txt").read_text("utf-8").split()
    words = [word for word in pieces if word.isascii() and word.isalpha() and word.islower()]
    script = (files("dialogrank.report") / "assets/stemmer.js").read_text("utf-8")
    with browser.new_page() as page:
        found = page.evaluate(f"text => {{ {script}; return text.split(' ').map(stem).join(' '); }}", " ".join(words))
    assert len(words) > 10_000
    assert not [each for each in zip(words, found.split(), stems(words), strict=True) if each[1] != each[2]]


def test_questions_are_listed_and_stepped_through_both_ways_and_a_reload_keeps_the_place(open_report, demo):
    questions = Output(demo).table("questions", filter=pc.field("conversation_id") == "call-017")
    texts = questions.sort_by("start")["text"].to_pylist()
    page = open_report(demo, "call-017")
    current = page.locator(".line.current")
    page.get_by_label("Step through").select_option("questions")
    expect(current).to_contain_text(texts[0])
    page.get_by_role("button", name="Next").click()
    expect(current).to_contain_text(texts[1])
    page.reload()
    expect(page.locator(".tally")).to_have_text(f"2 of {len(texts)}")
    for text in (texts[0], texts[-1]):
        page.get_by_role("button", name="Previous").click()
        expect(current).to_contain_text(text)
    page.get_by_role("button", name="List", exact=True).click()
    expect(page.locator(".stops li")).to_contain_text(texts)


def test_a_jump_on_a_phone_lands_on_the_screen(open_report, demo):
    page = open_report(demo)
    page.set_viewport_size({"width": 390, "height": 700})
    page.locator("#attention h3 a").first.click()
    expect(page.locator(".line.current")).to_be_in_viewport(ratio=0.99)
    visit(page, {"id": "call-017"})
    expect(page.locator("#digest")).to_be_in_viewport()
    page.locator("#digest").get_by_role("button", name="collarbone").click()
    expect(page.locator(".line.current")).to_be_in_viewport(ratio=0.99)


def test_printing_reaches_the_last_line_in_dark_ink(open_report, analyzed):
    pypdf = pytest.importorskip("pypdf")
    rows = [{"conversation_id": "long", "text": f"line {n} here"} for n in range(1600)]
    page = open_report(analyzed(rows, "--no-mask"))
    page.get_by_role("button", name="Dark theme").click()
    printed = pypdf.PdfReader(BytesIO(page.pdf()))
    assert "1599" in printed.pages[-1].extract_text()
    page.emulate_media(media="print")
    expect(page.locator(".line p").first).to_have_css("color", "rgb(27, 33, 48)")


def test_an_unknown_id_is_not_found_and_a_short_name_is(open_report, command, tmp_path):
    for name in ("mon/call.txt", "tue/call.txt", "tue/talk.txt"):
        (tmp_path / "in" / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / "in" / name).write_text(f"Ann: this is about {name}")
    command("analyze", tmp_path / "in", "-o", tmp_path / "out", "--model", "fast")
    page = open_report(tmp_path / "out")
    for name, title in {"mon/call.txt": "mon/call.txt", "talk": "tue/talk.txt", "wed": "No such conversation"}.items():
        visit(page, {"id": name})
        expect(page.locator("#conversation h1")).to_have_text(title)
