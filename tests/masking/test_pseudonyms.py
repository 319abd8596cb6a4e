import json
import re
import stat

import pytest

from dialogrank.data.records import make_records
from dialogrank.errors import DialogrankError
from dialogrank.masking.pseudonyms import PSEUDONYM, Pseudonyms, key_file
from dialogrank.sequencing import sequence
from tests.helpers import records_of

REPLACED = {
    "+12125550187": "*",
    "whatsapp:+4915112345678": "whatsapp:*",
    "calls/in-2125550187-204-20260311-093000.vtt": "calls/in-*-204-20260311-093000.vtt",
    "Chat with +44 7700 900456.txt": "Chat with *.txt",
    "+33612345678_2026-03-11_09-30.srt": "*_2026-03-11_09-30.srt",
    "20260311_093000_(212) 555-0187.json": "20260311_093000_*.json",
    "Call 07700900456 14.txt": "Call * 14.txt",
    "rec_447700900456_in/+1-212-555-0187": "rec_447700900456_in/*",
    "447700900456@s.whatsapp.net": "*",
    "mail/kim.lee@example.org.txt": "mail/*.txt",
}
KEPT = [
    "2125550187",
    "exports/2125550187.json",
    "ticket-2125550187",
    "call-1773221400",
    "call-1773221400123.vtt",
    "meeting-2026031109.vtt",
    "GMT20260311-093000_Recording.vtt",
    "2026-03-11 09.30.00 standup",
    "call-0000004711",
    "3f2b8c1e-4d5a-4e6f-8a7b-212555018712",
    "2026-03-11T09:30:00+0100",
]


@pytest.mark.parametrize(("name", "shown"), [*REPLACED.items(), *zip(KEPT, KEPT, strict=True)])
def test_only_the_personal_piece_of_an_id_is_replaced(name, shown):
    replaced = Pseudonyms.of().replace(name)
    assert PSEUDONYM.sub("*", replaced) == shown
    assert Pseudonyms.of().replace(replaced) == replaced
    assert sequence(records_of([{"conversation_id": name, "text": "hi"}]), True).parts[0].to_pylist() == [replaced]


def test_pseudonyms_depend_on_a_key_that_only_its_owner_can_read(monkeypatch, tmp_path):
    given = Pseudonyms.of().replace("+12125550187")
    monkeypatch.delenv("DIALOGRANK_KEY")
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path))
    assert Pseudonyms.of().replace("+12125550187") == Pseudonyms.of().replace("+12125550187") != given
    assert stat.S_IMODE(key_file().stat().st_mode) == 0o600


def test_without_a_key_only_what_needs_one_is_refused(monkeypatch, tmp_path):
    monkeypatch.setenv("DIALOGRANK_KEY", "short")
    with pytest.raises(DialogrankError, match="could be guessed"):
        Pseudonyms.of()
    monkeypatch.delenv("DIALOGRANK_KEY")
    (tmp_path / "file").touch()
    monkeypatch.setenv("XDG_CONFIG_HOME", str(tmp_path / "file"))
    assert Pseudonyms.of().replace("call-7") == "call-7"
    with pytest.raises(DialogrankError, match="set DIALOGRANK_KEY"):
        Pseudonyms.of().replace("+12125550187")


def test_metadata_is_judged_by_its_column_too():
    personal = {
        "CVV": ("123", r"\[card\]"),
        "customerPin": ("9182", r"\[secret\]"),
        "Date of Birth": ("1971-05-09", r"\[birth\]"),
        "Account No.": ("KX4821", "account-[a-p]+"),
        "customer_name": ("Ola", "name-[a-p]+"),
        "billing_zip": ("94110", "address-[a-p]+"),
        "ani": ("2125550187", "phone-[a-p]+"),
        "other": ("212 555 0187", "phone-[a-p]+"),
        "misc": ("98127734", "number-[a-p]+"),
        "note": ("says her name is Ola Nowak", r"says her name is \[name\] \[name\]"),
    }
    kept = {
        "agent_name": "Sara Berg",
        "order_id": "9812773401",
        "phone": "Pixel 8",
        "card": "visa",
        "queue": "Q4-2026",
    }
    metadata = json.dumps(kept | {column: value for column, (value, _) in personal.items()})
    records = make_records({"conversation_id": "c", "text": "hi", "metadata": metadata, "source": "s", "position": [1]})
    stored = dict(sequence(records, mask=True).parts["metadata"][0].as_py())
    assert {column: stored.pop(column) for column in kept} == kept
    for (column, value), (_, shown) in zip(sorted(stored.items()), map(personal.get, sorted(personal)), strict=True):
        assert re.fullmatch(shown, value), column
