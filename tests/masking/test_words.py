import json
import random
import re

import pyarrow as pa
import pytest

from dialogrank.analyses.stage import run_stage
from dialogrank.errors import DialogrankError
from dialogrank.masking import MaskStage, mask_raw, mask_text
from dialogrank.sequencing import sequence
from tests.helpers import chunk_of, random_cuts, random_rows, records_of

MASKED = {
    "My card is 4111 1111 1111 1111.": "My card is #### #### #### ####.",
    "use 4000 0000 0000 0002 today": "use #### #### #### #### today",
    "4111-1111-1111-1111, thanks": "####-####-####-####, thanks",
    "3782 822463 10005": "#### ###### #####",
    "card:4111 1111 1111 1111": "card:#### #### #### ####",
    "Try (555) 010-4477?": "Try (###) ###-####?",
    "try 555-0104 or 555.0105": "try ###-#### or ###.####",
    "try 555 2019": "try ### ####",
    "+44 20 7946 0958": "+## ## #### ####",
    "+1 555-010-4477": "+# ###-###-####",
    "1-800-555-0100": "#-###-###-####",
    "01.23.45.67.89": "##.##.##.##.##",
    "555-010-4477x12": "###-###-####x##",
    "555-010-4477, 2019 model": "###-###-####, 2019 model",
    "电话13800138000": "电话###########",
    "٠٥٥٥٠١٠٤٤٧٧": "###########",
    "DE89370400440532013000": "[account]",
    "my IBAN is GB29 NWBK 6016 1331 9268 19": "my IBAN is [account] [account] #### #### #### ##",
    "我的手机号是一三八零零一三八零零零，价格是12800元。": "我的手机号是###########，价格是12800元。",
    "請求書をjo@example.jpに送って": "請求書を[email]に送って",
    "seis cinco cuatro tres dos uno cero nueve": "# # # # # # # #",
    "quatro um um dois três três um": "# # # # # # #",
    "null eins sieben zweiundvierzig dreiunddreißig": "# # # # #",
    "девять один шесть пять пять пять ноль": "# # # # # # #",
    "my name is Yevgenia Adeyemi and the lamp is broken": "my name is [name] [name] and the lamp is broken",
    "I live at 48 Alder Close, thanks": "I live at ## [address] [address], thanks",
    "my password is plum4Tree": "my password is [secret]",
    "username:kmbeki77": "[username]",
    "I was born on 9 May 1971": "I was born on # [birth] ####",
    "my account number is 4821": "my account number is ####",
    "account 482913": "account ######",
    "Account ID: KX48213Z": "Account ID: [account]",
    "the card ending in 2019": "the card ending in ####",
    "the security code is one two three": "the security code is # # #",
    "four one one one, uh, one one one one": "# # # #, uh, # # # #",
    "call me on five five five oh one oh four": "call me on # # # # # # #",
    "forty two, seventeen, eighty-eight, thirty one": "# #, #, #-#, # #",
    "five-five-five oh-one-oh-four": "#-#-# #-#-#-#",
    "one eight hundred five five five twelve hundred": "# # # # # # # #",
    "five five five, let me see, oh one oh four": "# # #, let me see, # # # #",
    "four one one one just a second two two two two": "# # # # just a second # # # #",
    "555 0104 and 20 dollars": "### #### and ## dollars",
    "FIVE FIVE FIVE OH ONE OH FOUR": "# # # # # # #",
    "4111 and then 1111 and then 1111 and the last 1111": "#### and then #### and then #### and the last ####",
    "4111 1111 1111 1111 was charged 250 in 2019": "#### #### #### #### was charged 250 in 2019",
    "Write to <Jo.Smith+car@example.co.uk>.": "Write to <[email]>.",
    "jo at example dot com": "[email] [email] [email] [email] [email]",
    "my email is jo smith at gmail, thanks": "my email is [email] [email] [email] [email], thanks",
    "my username is jo at example dot com": "my username is" + " [email]" * 5,
    "reach me at jo at example.com today": "reach me at [email] [email] [email] today",
    "it's jo dot s ninety at big mail dot co dot uk okay": "it's" + " [email]" * 11 + " okay",
    "that would be j o at example dot org": "that would be" + " [email]" * 6,
}
KEPT = [
    "It costs $1,234,567.89, or 1250000 euros, or 12.50 a month.",
    "between 1500 and 2000, or 250 and 1275",
    "two hundred forty five thousand six hundred twelve dollars",
    "100, 200, 300, 400",
    "the 2019 2020 models, 2019-2020, or 2019, 2020, 2021, 2022",
    "nineteen ninety nine two thousand",
    "twenty twenty, twenty twenty one",
    "two thousand nineteen two thousand twenty",
    "I have had the account since 2019 and the card was charged 1250",
    "I called about my account in 2019",
    "on 2026-09-07, 9/7/2026 or 07.09.2026 at 10:30:15 or 2026-09-07T10:30:15Z",
    "March 12, 2019 10:30",
    "nine thirty, ten thirty",
    "the XR2000, SKU-48213, A1234567 and part number 12345678",
    "order number 48213",
    "I paid 1,299.99 for the RX-7800 in 2021 and 450 in 2022",
    "In 2019, 350 people called",
    "oh, one moment, one or two things",
    "look at example dot com, or visit us at example.com",
    "we met at noon at the dealer, 2@5 or meet@5pm",
    "pi is 3.14159265",
    "ticket 4829137 is fixed in build 20270104",
    "shall we merge 6110 and 6127, the two open proposals",
    "at whatever trial period suits you",
    "the Ralph Lauren coat I bought on 12/03/2026",
    "",
]


def one(function, text):
    return function(pa.array([text]))[0].as_py()


def turns(*lines):
    return [{"speaker": line[0], "text": line[3:]} for line in lines]


def words_of(chunks):
    words = {}
    for chunk in chunks:
        for part in chunk.parts.to_pylist():
            words.setdefault(part["conversation_id"], []).extend(part["words"])
    return words


def said(chunk):
    return " ".join(chunk.words.field("word").to_pylist())


@pytest.mark.parametrize(("text", "masked"), [*MASKED.items(), *zip(KEPT, KEPT, strict=True)])
def test_text_and_turns_follow_the_same_rules(text, masked):
    assert one(mask_text, text) == masked
    if text:
        assert said(run_stage(MaskStage(), chunk_of(turns(f"A: {text}")))[0]) == masked


@pytest.mark.parametrize(
    ("lines", "masked"),
    [
        (
            ["A: four one one one", "B: okay", "A: 2222", "B: mm-hmm, go on", "A: 3333 4444", "B: One moment."],
            "# # # # okay #### mm-hmm, go on #### #### One moment.",
        ),
        (
            ["A: five five five", "B: five five five", "A: yes, oh one oh", "B: okay", "A: 4477", "B: 4477, thanks"],
            "# # # # # # yes, # # # okay #### ####, thanks",
        ),
        (
            ["A: 555-010-4477", "B: So it ends with 4477 and costs 250."],
            "###-###-#### So it ends with #### and costs 250.",
        ),
        (
            ["B: And your account number, please?", "A: Sure, it's 4821."],
            "And your account number, please? Sure, it's ####.",
        ),
        (["A: It was 1250.", "B: 1250?", "A: Yes, 1250."], "It was 1250. 1250? Yes, 1250."),
        (["B: Your email?", "A: jo", "B: okay", "A: at example dot com"], "Your email? [email] okay" + " [email]" * 4),
        (["A: in 2019", "B: And the account?", "A: 9732 8651"], "in 2019 And the account? #### ####"),
        (["A: jo @ example.com"], "[email] [email]"),
    ],
)
def test_numbers_and_addresses_are_followed_across_turns(lines, masked):
    assert said(run_stage(MaskStage(), chunk_of(turns(*lines)))[0]) == masked


def test_a_very_slow_reading_is_masked_to_its_end():
    rows = [
        {"speaker": "A", "word": pair, "start": 20.0 * n, "end": 20.0 * n + 1}
        for n, pair in enumerate(["411", *["12"] * 7])
    ]
    assert not re.search(r"\d", said(run_stage(MaskStage(), chunk_of(rows))[0]))


CALL = [
    "A: Thanks for calling Fernhill Gas, this is Dorota. Who am I speaking with?",
    "B: Kwasi Lindqvist",
    "A: Thanks Kwasi. What is your card number?",
    "B: hang on, my wallet is upstairs",
    "A: No rush.",
    "B: 5105",
    "A: okay",
    "B: 1051",
    "A: And how do you spell the last name?",
    "B: l i n d q v i s t",
    "A: And the name of your first pet?",
    "B: Biscotti",
    "B: the app shows klindqvist7 as well",
    "A: The Hugo Boss voucher is worth 250 dollars, and I have noted Biscotti.",
]
SECRETS = {"kwasi", "lindqvist", "5105", "1051", "l", "q", "v", "biscotti", "klindqvist7"}


def written(lines, speakers, style):
    rows = [{"speaker": speakers["AB".index(line[0])], "text": line[3:]} for line in lines]
    if style != "typed":
        rows = [row | {"text": re.sub("[.,?]", "", row["text"].lower())} for row in rows]
    if style == "words":
        rows = [{"speaker": row["speaker"], "word": word} for row in rows for word in row["text"].split()]
    return rows


def left_of(rows, mask=True):
    return set(re.findall(r"\w+", said(sequence(records_of(rows), mask)).lower()))


@pytest.mark.parametrize("style", ["typed", "spoken", "words"])
@pytest.mark.parametrize("speakers", [("agent", "customer"), ("spk_0", "spk_1"), (None, None)])
def test_what_was_asked_for_goes_wherever_it_is_repeated(speakers, style):
    if style == "words" and speakers[0] is None:
        pytest.skip("bare words with no speakers have no turns")
    left = left_of(written(CALL, speakers, style))
    assert not left & SECRETS
    assert left >= {"fernhill", "dorota", "wallet", "upstairs", "hugo", "boss", "250"}


def test_talk_without_spaces_is_not_taken_for_names():
    lines = ["A: 您好", "B: 王先生的订单还没有到", "A: 好的", "B: 谢谢", "A: こんにちは", "B: ありがとう", "A: สวัสดีครับ"]
    for speakers in (("agent", "customer"), "01"):
        assert said(sequence(records_of(written(lines, speakers, "typed")), True)) == " ".join(
            line[3:] for line in lines
        )


def test_kinds_are_chosen():
    rows = written(CALL, ("agent", "customer"), "typed")
    assert left_of(rows, "card") & SECRETS == SECRETS - {"5105", "1051"}
    assert left_of(rows, ["Name", "secret", "username"]) & SECRETS == {"5105", "1051"}
    assert not left_of(rows, "default,every-name") & {*SECRETS, "dorota"}
    with pytest.raises(DialogrankError, match="no kind 'cards'"):
        left_of(rows, "cards")


def test_a_meeting_of_named_people_keeps_its_names():
    lines = {
        "Ines Duarte": "Hi, my name is Ines Duarte.",
        "Malik Oyelaran": "Thanks Ines. Can you ask Svetlana?",
        "Wen Zhao": "Sorry, what was your name?",
        "Guest Speaker Tove": "Tove Haugland",
    }
    chunk = sequence(records_of([{"speaker": name, "text": text} for name, text in lines.items()]), mask=True)
    assert said(chunk) == " ".join(lines.values())
    assert chunk.words.field("speaker").unique().to_pylist() == list(lines)


def test_a_customer_s_label_is_masked_and_teaches_the_name():
    rows = [{"speaker": "Agent", "text": "Hello"}, {"speaker": "Zsofia Brandvold", "text": "the brandvold order"}]
    chunk = sequence(records_of(rows), mask=True)
    assert said(chunk) == "Hello the [name] order"
    assert re.fullmatch("Agent name-[a-p]{16}", " ".join(chunk.words.field("speaker").unique().to_pylist()))


def test_masked_words_stay_as_they_are_when_masked_again():
    for text in MASKED.values():
        pairs = zip(text.split(), one(mask_text, text).split(), strict=True)
        assert all(again == word for word, again in pairs if re.search(r"[#\[]", word)), text


@pytest.mark.parametrize("seed", range(12))
def test_any_chunking_gives_the_same_words_and_changes_only_their_spelling(seed):
    rng = random.Random(seed)
    supply = iter(" ".join(rng.choices([*MASKED, *KEPT, *(line[3:] for line in CALL)], k=3000)).split())
    rows = random_rows(seed, conversations=4)
    for row in rows:
        if rng.random() < 0.9:
            field = "word" if "word" in row else "text"
            row[field] = " ".join(next(supply) for _ in row[field].split())
    chunk = chunk_of(rows)
    whole = words_of([run_stage(MaskStage(), chunk)[0]])

    state, pieces = None, []
    for piece in random_cuts(chunk, seed):
        masked, state = run_stage(MaskStage(), piece, state)
        pieces.append(masked)
    assert words_of(pieces) == whole != words_of([chunk])
    for name, words in words_of([chunk]).items():
        blank = {"word": "", "personal": 0}
        assert [word | blank for word in whole[name]] == [word | blank for word in words]


@pytest.mark.parametrize(
    ("lines", "released"),
    [
        (["A: my airbags did not deploy"], "my airbags did not deploy"),
        (["A: I have one problem with the airbags"], "I have one problem with the airbags"),
        (["A: here you go 4111"], "here you go"),
        (["A: here you go 4111 1111"], "here you go #### ####"),
        (["A: zip 94401", "B: and how will you send it back"], "zip ##### and how will you send it back"),
        (["B: Your name?", "A: I want my lawyer"], "Your name? I want my lawyer"),
        (["B: Sorry.", "A: manager"], "Sorry. manager"),
        (["A: your email was rude so I will call my lawyer"], "your email was rude so I will call my lawyer"),
        (["B: And your email?", "A: sure, jo42"], "And your email? sure, [email]"),
        (["A: here you go 4111 1111 1111 1111"], "here you go #### #### #### ####"),
        (["A: my email is jo"], "my email is [email]"),
        (["A: only 4111", "B:" + " so" * 17], "only 4111" + " so" * 17),
    ],
)
def test_only_undecided_words_wait(lines, released):
    chunk = chunk_of(turns(*lines))
    still_open = chunk.cut(chunk.offsets[:-1], chunk.offsets[1:], [0], [False])
    assert said(run_stage(MaskStage(), still_open)[0]) == released


def test_a_watched_word_of_a_word_table_never_waits():
    chunk = chunk_of(written(["A: what is your name", "B: Zorvex"], "01", "words"))
    still_open = chunk.cut(chunk.offsets[:-1], chunk.offsets[1:], [0], [False])
    assert len(run_stage(MaskStage(watched=("customer:zorvex",)), still_open)[0].words) == len(chunk.words)


def test_text_keeps_nulls_and_spacing_and_strings_do_not_run_together():
    strings = pa.array(["4111", None, "1111", " a\t555  010\n4477 ", "4111"])
    assert mask_text(strings).to_pylist() == ["4111", None, "1111", " a\t###  ###\n#### ", "4111"]
    assert mask_text(pa.array([], pa.string())).to_pylist() == []


@pytest.mark.parametrize(
    ("raw", "masked"),
    [
        ("call-7,A,4111,12.5,oops", "call-7,A,####,12.5,oops"),
        ("call-7\tA\tFour,\t1234.567\t", "call-7\tA\t#,\t1234.567\t"),
        ('c,A,"I paid 250 in 2019, use jo@example.com",1.5', 'c,A,"I paid 250 in 2019, use [email]",1.5'),
        ("c;A;try 555 010 4477;2026-09-07T10:30:15Z", "c;A;try ### ### ####;2026-09-07T10:30:15Z"),
    ],
)
def test_raw_rows(raw, masked):
    assert one(mask_raw, raw) == masked


@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_raw_json_keeps_its_times(separators):
    times = {"start": 1696000000123, "end": 12, "seq": 12345678}
    raw = json.dumps(times | {"word": "forty", "text": "it is\n4111 1111\n1111 1111"}, separators=separators)
    assert json.loads(one(mask_raw, raw)) == times | {"word": "#", "text": "it is\n#### ####\n#### ####"}


def test_speakers_with_private_names_stay_apart():
    names = ["+15550104477", "Agent 2", None, "+15550104478", "Jo (jo@example.com)", "+15550104477"]
    chunk = sequence(records_of([{"speaker": name, "text": "hello"} for name in names]), mask=True)
    first, agent, nobody, second, third, again = chunk.words.field("speaker").to_pylist()
    assert (agent, nobody) == ("Agent 2", None) and first == again != second
    assert re.fullmatch(r"phone-[a-p]+ phone-[a-p]+ Jo \(email-[a-p]+\)", f"{first} {second} {third}")
