import json
from datetime import UTC, datetime, timedelta

import pytest

from dialogrank.cli.main import main
from tests.salience.talk import call, routine_calls

QUEUES = ["billing", "service", "app"]


@pytest.fixture(scope="session")
def folders(tmp_path_factory):
    """Four weeks of calls in `out`. In the last, six callers ask about a towbar and six agents offer a voucher.

    `earlier` is an index of routine calls alone.
    """
    root, rows = tmp_path_factory.mktemp("queries"), routine_calls(280) + call("call-280", "accident")
    for number, speaker, role, text in [
        *(
            (number, "B", "customer", "Can you fit a towbar? What does the towbar cost?")
            for number in range(250, 280, 5)
        ),
        *((number, "A", "agent", "I have sent the voucher. The voucher is yours.") for number in range(252, 280, 5)),
    ]:
        rows.append({"conversation_id": f"call-{number}", "speaker": speaker, "role": role, "text": text})
    for row in rows:
        number = int(row["conversation_id"][5:])
        started = datetime(2026, 3, 2, 9, tzinfo=UTC) + timedelta(days=min(number, 279) // 10)
        row |= {"started_at": started.isoformat(), "Queue": QUEUES[number % 3]}
    for name, written in (("calls", rows), ("earlier", routine_calls(90))):
        (root / f"{name}.jsonl").write_text("".join(json.dumps(row) + "\n" for row in written))
    assert main(["analyze", str(root / "calls.jsonl"), "-o", str(root / "out"), "--model", "fast"]) == 0
    assert main(["index", str(root / "earlier.jsonl"), "-o", str(root / "earlier")]) == 0
    return root


@pytest.fixture
def ask(folders, capsys):
    """Runs a query command on the output. Gives its JSON rows, its text, or its error message."""

    def run(command, *arguments):
        capsys.readouterr()
        status = main([command, str(folders / "out"), *map(str, arguments)])
        printed = capsys.readouterr()
        if status:
            return printed.err
        return [json.loads(line) for line in printed.out.splitlines()] if "--json" in arguments else printed.out

    return run
