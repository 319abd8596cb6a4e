"""The overview's figures against the tables, and its state in the address."""

import csv
import random
import re
from collections import Counter
from datetime import date, timedelta
from statistics import mean
from urllib.parse import urlencode

import pytest

from dialogrank.queries.questions import asked, grouped
from dialogrank.queries.scorecard import scorecard
from dialogrank.queries.slices import Slice
from dialogrank.report import details
from dialogrank.storage.output import Output

expect = pytest.importorskip("playwright.sync_api", reason="the browser tests need `pip install playwright`").expect

BLANK = "(blank)"


def visit(page, view):
    page.evaluate(
        """hash => new Promise((done) => {
            if (location.hash.slice(1) === hash) return done();
            addEventListener("hashchange", () => done(), { once: true });
            location.hash = hash;
        })""",
        urlencode(view),
    )
    if "q" in view:  # The first search may have to wait for the index.
        expect(page.locator(".status")).to_contain_text(f"Search: {view['q']}")


def cells(page, panel):
    return page.locator(f"#{panel} tbody tr").evaluate_all("rows => rows.map(r => [...r.cells].map(c => c.innerText))")


def number(text):
    return float(text.replace("−", "-").replace(",", "").removesuffix("%"))


def headline(page):
    return int(number(page.locator("#overview h1").inner_text().split()[-2]))


def facts_of(folder):
    """Each conversation as the filters see it, straight from the tables."""
    output = Output(folder)
    rows = {
        row["conversation_id"]: row | dict(row["metadata"]) | {"flags": set(), "tags": set()}
        for row in output.table("conversations").to_pylist()
    }
    for flag in output.table("flags").to_pylist():
        rows[flag["conversation_id"]]["flags"].add(flag["rule"])
    for tag in output.table("terms").to_pylist():
        rows[tag["conversation_id"]]["tags"] |= {tag["term"]} if tag["rank"] <= 10 else set()
    for speaker in output.table("speakers").to_pylist():
        if speaker["role"] == "customer":
            rows[speaker["conversation_id"]]["sentiment"] = speaker["sentiment"]
    return list(rows.values())


def meets(row, name, value):
    if name in ("from", "to"):
        day = row["started_at"] and row["started_at"].date().isoformat()
        return bool(day) and (day >= value if name == "from" else day <= value)
    if name in ("flag", "tag"):
        return value in row[f"{name}s"]
    return (row.get(name.removeprefix("by.")) or BLANK) == value


def test_every_figure_follows_random_filters(open_report, dated):
    page, everyone, chance = open_report(dated), facts_of(dated), random.Random(1)
    days = [(date(2026, 3, 4) + timedelta(days)).isoformat() for days in range(80)]
    choices = {
        "from": days[:40],
        "to": days[40:],
        "by.agent": ["Maria", "Ben", BLANK],
        "by.queue": ["billing", "=1+1"],
        "theme": [row["theme"] or BLANK for row in everyone],
        "flag": sorted({rule for row in everyone for rule in row["flags"]}),
        "tag": [min(row["tags"]) for row in everyone],
    }
    for _ in range(20):
        view = {name: chance.choice(choices[name]) for name in chance.sample(sorted(choices), chance.randint(1, 3))}
        rows = [row for row in everyone if all(meets(row, *each) for each in view.items())]
        visit(page, view | {"more.themes": 100, "more.list": 300})
        assert headline(page) == len(rows), view
        totals = dict(page.locator("[data-total]").evaluate_all("all => all.map(n => [n.dataset.total, n.innerText])"))
        assert number(totals["words"]) == sum(row["word_count"] for row in rows)
        assert number(totals["flagged"]) == sum(bool(row["flags"]) for row in rows)
        assert number(totals["unusual"]) == sum(row["is_unusual"] for row in rows)
        assert {line[0].split()[0] for line in cells(page, "listing")} == {row["conversation_id"] for row in rows}

        themes = {line[0]: line for line in cells(page, "themes")}
        assert {name: number(line[1]) for name, line in themes.items()} == Counter(
            row["broad_theme"] or "No theme" for row in rows
        )
        for name, line in themes.items():
            members = [row for row in rows if (row["broad_theme"] or "No theme") == name]
            assert number(line[2]) == pytest.approx(100 * len(members) / len(rows), abs=0.51)
            assert number(line[3]) == pytest.approx(mean(row["sentiment"] for row in members), abs=0.011)
        flags = dict(text.rsplit(" ", 1) for text in page.locator("#attention .chip").all_inner_texts())
        assert {rule: int(count) for rule, count in flags.items()} == Counter(r for row in rows for r in row["flags"])
        agents = {line[0]: number(line[1]) for line in cells(page, "scorecard")}
        assert agents == Counter(row.get("agent") or BLANK for row in rows)
        for text in page.locator("#common .chip").all_inner_texts():
            tag, count = text.rsplit(" ", 1)
            assert int(count) == sum(tag in row["tags"] for row in rows)
        expect(page.locator("#movers")).to_be_visible()
        if not rows:
            for panel in ("themes", "attention", "asked", "scorecard", "unusual", "listing"):
                expect(page.locator(f"#{panel}")).to_contain_text("None")


def test_the_scorecard_and_the_questions_are_those_of_the_commands(open_report, dated):
    page, output = open_report(dated), Output(dated)
    groups = grouped(output, asked(output, Slice()).rows).to_pylist()
    visit(page, {"more.asked": 1000})
    assert sorted([line[0], *map(int, line[1:])] for line in cells(page, "asked")) == sorted(
        [group[name] for name in ("question", "count", "conversations", "unanswered")] for group in groups
    )
    top = cells(page, "asked")[0]
    page.locator("#asked tbody button").first.click()
    assert headline(page) == int(top[2])

    visit(page, {"by.queue": "billing"})
    headings = page.locator("#scorecard th").all_inner_texts()
    shown = {line[0]: dict(zip(headings, line, strict=True)) for line in cells(page, "scorecard")}
    for row in scorecard(output, "agent", Slice(["queue=billing"])).table.to_pylist():
        line = shown[row["agent"] or BLANK]
        assert number(line["Sentiment"]) == pytest.approx(row["sentiment"], abs=0.011)
        assert number(line["Talk share"]) == pytest.approx(100 * row["talk_share"], abs=1)
        assert number(line["Response"].split()[0]) == pytest.approx(row["response_time"], abs=0.11)


def test_what_changed_is_found_under_a_filter_too(open_report, demo):
    page = open_report(demo)
    page.get_by_role("button", name="Latest week").click()
    expect(page.locator("#movers")).to_contain_text("the chosen days")
    assert 0 < headline(page) < 50
    assert any("software update" in line[0] and "↑" in line[1] for line in cells(page, "movers"))


def test_partial_weeks_and_undated_conversations_are_announced(open_report, dated):
    page = open_report(dated)
    undated = sum(not row["started_at"] for row in facts_of(dated))
    expect(page.locator("#volume")).to_contain_text(f"{undated} without a date")
    page.locator("#volume .bar").first.click()
    expect(page.locator("#volume")).to_contain_text("of its 7 days")
    page.get_by_role("button", name="Latest day").click()
    expect(page.locator(".status")).to_contain_text(f"leave out {undated} with no date")


def test_reload_back_and_a_link_all_show_the_same_view(open_report, dated, tmp_path):
    page = open_report(dated)
    agent = page.get_by_label("agent", exact=True)
    agent.select_option("Ben")
    page.get_by_role("searchbox", name="Search").fill("thank")
    expect(page.locator("#listing h2")).to_have_text("Matches")
    page.locator("#listing").get_by_role("button", name="Length").click()
    page.locator("#listing").get_by_role("button", name="Show more").click()
    expect(page.locator("#listing tbody tr").nth(25).get_by_role("link").first).to_be_focused()
    page.get_by_role("button", name="Dark theme").click()
    link = page.locator("#listing tbody tr").nth(30).get_by_role("link").first
    link.scroll_into_view_if_needed()
    expect(page).to_have_url(re.compile("pos=listing"))
    listed = cells(page, "listing")

    def is_as_it_was():
        expect(agent).to_have_value("Ben")
        expect(link).to_be_in_viewport()
        expect(page.locator("html")).to_have_attribute("data-theme", "dark")
        assert cells(page, "listing") == listed

    page.reload()
    is_as_it_was()
    link.click()
    expect(page.locator(".line.current")).to_be_visible()
    page.go_back()
    is_as_it_was()
    (tmp_path / "other.html").write_text("<p>Elsewhere")
    page.goto((tmp_path / "other.html").as_uri())
    page.go_back()
    is_as_it_was()
    for _ in ("sort", "search", "agent"):
        page.go_back()
    expect(agent).to_have_value("")
    assert headline(page) == 300


def test_the_saved_list_has_every_filtered_row_and_its_cells_stay_text(open_report, dated):
    page = open_report(dated)
    page.get_by_label("agent", exact=True).select_option(BLANK)
    with page.expect_download() as saving:
        page.get_by_role("button", name="Save as CSV").click()
    with open(saving.value.path(), encoding="utf-8-sig", newline="") as file:
        saved = {row["conversation_id"]: (row["queue"], int(row["word_count"])) for row in csv.DictReader(file)}
    rows = [row for row in facts_of(dated) if not row.get("agent")]
    assert saved == {row["conversation_id"]: (row["queue"].replace("=", "'="), row["word_count"]) for row in rows}


def test_a_search_counts_conversations_that_the_page_does_not_hold(open_report, dated, monkeypatch):
    words = ["batteries", "screen black", "charged twice", "tow truck"]
    whole = open_report(dated)
    counts = [visit(whole, {"q": typed}) or headline(whole) for typed in words]
    monkeypatch.setattr(details, "MAX_IN_FULL", 5)
    page = open_report(dated)
    assert [visit(page, {"q": typed}) or headline(page) for typed in words] == counts and max(counts) > 5
    expect(page.locator("#overview h1")).not_to_contain_text("At least")
    visit(page, {"q": '"screen is black"'})
    expect(page.locator("#overview h1")).to_contain_text("At least")


def test_a_word_that_did_not_fit_the_index_gives_a_partial_count(open_report, dated, monkeypatch):
    monkeypatch.setattr(details, "MAX_IN_FULL", 5)
    monkeypatch.setattr("dialogrank.report.page.SEARCH_SHARE", 0.001)
    page = open_report(dated)
    visit(page, {"q": "norvale"})
    expect(page.locator(".status")).to_contain_text("The count is partial")


def test_a_folder_of_meetings_opens_on_meetings_decisions_and_actions(open_report, analyzed):
    said = {
        "Ann": "The supplier is late again. So we have decided to move the launch to June.",
        "Bo": "Agreed. I will send the new schedule to everyone by Friday.",
        "Cy": "The budget still covers the two prototypes.",
        "Di": "That sounds fine to me.",
    }
    out = analyzed([{"conversation_id": day, "speaker": s, "text": said[s]} for day in ("mon", "tue") for s in said])
    page, found = open_report(out), Output(out).table("highlights").to_pylist()
    assert page.locator("#overview h2").all_inner_texts()[:3] == ["Meetings", "Decisions", "Actions"]
    for kind in ("decision", "action"):
        expect(page.locator(f"#{kind}s li")).to_contain_text([row["text"] for row in found if row["kind"] == kind])
    page.locator("#actions a").first.click()
    expect(page.locator(".line.current")).to_contain_text("new schedule")
    expect(page.locator("#digest")).to_contain_text("new schedule")


def test_the_list_is_one_key_away(open_report, demo):
    page = open_report(demo)
    page.keyboard.press("Tab")
    page.keyboard.press("Enter")
    expect(page.locator("#listing")).to_be_focused()


def test_a_page_of_figures_only_works(open_report, demo):
    page = open_report(demo, transcripts=False)
    expect(page.locator(".note")).to_contain_text("figures only")
    assert cells(page, "themes") and headline(page) == 50


@pytest.mark.parametrize("width", [390, 1300])
def test_nothing_is_wider_than_the_screen_or_seriously_inaccessible(open_report, demo, width):
    axe = pytest.importorskip("axe_playwright_python.sync_playwright").Axe()
    page = open_report(demo)
    page.set_viewport_size({"width": width, "height": 800})
    if width > 1000:
        page.get_by_role("button", name="Dark theme").click()
    for view in ({}, {"id": "call-017"}):
        visit(page, view)
        boxes = page.locator("html, main:not([hidden]) .scrolls")
        assert not any(boxes.evaluate_all("all => all.map(box => box.scrollWidth > box.clientWidth + 1)"))
        found = axe.run(page).response["violations"]
        serious = [each for each in found if each["impact"] in ("serious", "critical")]
        assert not [(each["id"], each["nodes"][0]["html"]) for each in serious]
