"""Finds long numbers, whether or not the tagger did. A run is one speaker's digits with little between them."""

import numpy as np

from dialogrank.arrays.kernels import kernel
from dialogrank.masking.kinds import Kind
from dialogrank.masking.lexicon import KEPT_DIGITS, PHONE_DIGITS, InNumber
from dialogrank.masking.words import Words, inner

# What becomes of a word. `PENDING + slot` waits on the run in that slot.
KEEP, DIGITS, ADDRESS, PENDING = 0, 1, 2, 3  # Only release 0.1.0 marked an ADDRESS, in a checkpoint's held words.

# The fewest digits of a private number: announced, hinted at, bare, and in groups joined by words such as "and".
ANNOUNCED, HINTED, BARE, LINKED = 3, 5, 7, 9
LONGEST_AMOUNT, CARD = 12, 16
IBAN, FOREIGN = 1, 2
ASIDE_WORDS = 3  # What someone who reads digit by digit may say between two groups.
GROUP = 3  # With this many digits a run waits longer for more.
SHORT_WAIT_WORDS, SHORT_WAIT_SECONDS = 6, 8.0
LONG_WAIT_WORDS, LONG_WAIT_SECONDS = 16, 30.0
MAX_HELD_WORDS, MAX_HELD_SECONDS = 100, 90.0
CUE_WORDS = 8  # How far a cue reaches, not counting links.
ECHO_WORDS = 40  # How long a masked number is remembered, to catch a part of it being read back.

# Positions count the words of the part. All zeros is a part that has not begun.
RUN = np.dtype(
    [(name, "<i8") for name in ("open", "private", "channel", "first", "last", "digits", "value")]
    + [
        ("room", "<i8"),  # Trailing zeros that the next word may fill, as "two" does after "forty".
        ("filled", "<i8"),  # What the last word put there.
        ("times", "<i8"),  # 2 after "double"; -1 after a link or an aside.
        ("cue", "<i8"),  # The fewest digits that make it private, or 0 if nothing announced it.
        ("public", "<i8"),  # Up to this many digits it is harmless.
        ("linked", "<i8"),  # How many digits it had when it first went on after a link, or 0.
        ("spelled", "<i8"),  # How many of its words were single digits.
        ("style", "<i8"),  # IBAN, FOREIGN if it has number words of another language, or 0.
        ("first_clock", "<f8"),
        ("last_clock", "<f8"),
    ]
)
NUMBER_MEMORY = np.dtype(
    [(name, "<i8") for name in ("owner_reach", "label_reach", "cue_reach", "cue", "public")]
    + [(name, "<i8") for name in ("echo_until", "echo_digits", "echo_value")]
)
_TEN_TO_THE = 10 ** np.arange(KEPT_DIGITS + 1)
SLOTS = 2  # Runs followed at once: a reader's and a listener's.


@kernel
def mark_numbers(
    words: Words, spans: np.ndarray, memories: np.ndarray, runs: np.ndarray, kinds: np.ndarray, marks: np.ndarray
) -> None:
    """Reads each part's new words and the tagger's `kinds`. Updates `marks`, the memory, the runs and `decided`."""
    entries, spelling, channel, clock, ends_turn = (
        words.entries,
        words.spelling,
        words.channel,
        words.clock,
        words.ends_turn,
    )
    for part in range(len(spans)):
        span, memory = spans[part], memories[part]
        pair = runs[part]
        for word in range(span.new, span.stop + span.closed):
            is_over = word == span.stop  # One step past the last word ends every run.
            entry = entries[-1 if is_over else spelling[word]]
            kind, position = entry.in_number, word - span.origin
            if kind >= InNumber.CODE and kinds[word] == Kind.REFERENCE:
                entry, kind = entries[-1], InNumber.OTHER.value
            if pair[0].open or pair[1].open or kind >= InNumber.REPEAT:
                speaker, now = (-1, np.inf) if is_over else (channel[word], clock[word])
                slot = -1
                for each in range(SLOTS):
                    run, other = pair[each], pair[1 - each]
                    if not run.open:
                        continue
                    is_own = run.channel == speaker
                    ends = _has_lapsed(run, position, now) or not (
                        _continues(run, kind, position) if is_own else _outlasts(run, other, kind, speaker)
                    )
                    ends |= not is_over and ends_turn[word] and _is_answered(run, position)
                    is_overdue = position - run.first > MAX_HELD_WORDS or now - run.first_clock > MAX_HELD_SECONDS
                    if not run.private and (ends or is_overdue):
                        is_amount = is_own and kind == InNumber.UNIT and run.linked < BARE and run.spelled < BARE
                        verdict = KEEP if is_amount else _judge(run, other, memory, position)
                        if verdict == PENDING:
                            verdict += 1 - each
                        _settle(marks, span.origin + run.first, word, PENDING + each, verdict)
                        ends |= not run.private
                    if ends:
                        _close(run, memory, position)
                    elif is_own:
                        slot = each

                if slot < 0 and kind >= InNumber.REPEAT:
                    slot = 1 if pair[0].open else 0
                    _open(pair[slot], memory, speaker, position, now)
                if slot >= 0 and _extend(pair[slot], entry):
                    run = pair[slot]
                    # A number that is complete in one word lapses at once.
                    run.last, run.last_clock = position, -np.inf if kind == InNumber.COMPLETE else now
                    marks[word] = DIGITS if run.private else PENDING + slot
                    if not run.private and (_is_certain(run, kind) or (ends_turn[word] and _is_private(run))):
                        run.private = 1
                        _settle(marks, span.origin + run.first, word + 1, PENDING + slot, DIGITS)
            if kind != InNumber.OTHER or memory.owner_reach or memory.label_reach or memory.public:
                _note_cues(memory, entry)

        if span.stop - span.origin > memory.echo_until:
            memory.echo_digits = memory.echo_value = 0
        for slot in range(SLOTS):
            if pair[slot].open and not pair[slot].private:
                span.decided = min(span.decided, span.origin + pair[slot].first)


@inner
def _note_cues(memory: np.record, entry: np.record) -> None:
    """Keeps track of what the last few words say about a number that comes next."""
    kind = entry.in_number
    if InNumber.FILLER <= kind <= InNumber.LEAD_IN or (kind == InNumber.SPOKEN and entry.value == 0):
        return
    is_owner = kind == InNumber.OWNER or kind == InNumber.SECRET
    is_label = kind == InNumber.LABEL or kind == InNumber.SECRET
    memory.owner_reach = CUE_WORDS if is_owner else max(memory.owner_reach - 1, 0)
    memory.label_reach = CUE_WORDS if is_label else max(memory.label_reach - 1, 0)
    memory.cue_reach = max(memory.cue_reach - 1, 0)
    if kind != InNumber.LABEL:  # "Part number" is still about a part.
        memory.public = entry.value if kind == InNumber.PUBLIC else 0
    if (is_owner or is_label) and min(memory.owner_reach, memory.label_reach) > CUE_WORDS // 2 and not memory.public:
        memory.cue, memory.cue_reach = ANNOUNCED, CUE_WORDS
    elif is_owner or memory.cue_reach:
        memory.cue = HINTED
    else:
        memory.cue = BARE if is_label else 0


@inner
def _open(run: np.record, memory: np.record, channel: int, position: int, clock: float) -> None:
    run.open, run.channel, run.cue, run.public = 1, channel, memory.cue, memory.public
    run.first = run.last = position
    run.first_clock = run.last_clock = clock
    run.private = run.digits = run.value = run.room = run.filled = run.times = run.linked = run.spelled = run.style = 0


@inner
def _has_lapsed(run: np.record, position: int, clock: float) -> bool:
    if run.digits < GROUP:
        return position - run.last > SHORT_WAIT_WORDS or clock - run.last_clock > SHORT_WAIT_SECONDS
    return position - run.last > LONG_WAIT_WORDS or clock - run.last_clock > LONG_WAIT_SECONDS


@inner
def _is_answered(run: np.record, position: int) -> bool:
    """Whether the turn that ends here was a reply, and not the "okay, go on" of someone who takes a number down."""
    return position - run.last > SHORT_WAIT_WORDS and not (run.private or run.cue or run.spelled >= GROUP)


@inner
def _continues(run: np.record, kind: int, position: int) -> bool:
    """Whether the speaker's next word leaves the run open."""
    if kind == InNumber.LINK:
        return run.digits >= 2
    if kind == InNumber.BLOCK and run.style == IBAN:
        return position == run.last + 1
    if kind == InNumber.COMPLETE or kind == InNumber.IBAN_HEAD:  # Only a country or area code belongs in front.
        return kind == InNumber.COMPLETE and not run.linked and run.value > 0 and run.digits <= GROUP
    is_aside = run.spelled >= GROUP and run.digits not in (PHONE_DIGITS, CARD) and position - run.last <= ASIDE_WORDS
    return kind == InNumber.FILLER or kind >= InNumber.REPEAT or (is_aside and kind != InNumber.UNIT)


@inner
def _outlasts(run: np.record, other: np.record, kind: int, speaker: int) -> bool:
    """Whether someone else's next word leaves the run open."""
    if run.digits <= 4 and not run.cue and (kind == InNumber.OWNER or kind == InNumber.SECRET):
        return False  # A year or a price, then "and your account?": the answer is a new number.
    if kind < InNumber.REPEAT or not other.open:
        return True
    if other.channel != speaker:  # A third speaker needs a slot, and gets that of the shorter run.
        return run.digits > other.digits
    is_read_back = run.first > other.last and _repeats(run, other.digits, other.value)
    return not is_read_back  # The reader goes on, so the next read-back is a run of its own.


@inner
def _extend(run: np.record, entry: np.record) -> bool:
    """Adds a word to the run. True if it is part of the number."""
    kind, digits, value = entry.in_number, entry.digits, entry.value
    if kind == InNumber.FILLER and entry.foreign and run.style == FOREIGN:  # "Um" is Portuguese for one.
        kind = InNumber.SPOKEN.value
    if kind <= InNumber.REPEAT and not (kind == InNumber.BLOCK and run.style == IBAN):
        if kind != InNumber.FILLER:
            run.times = value if kind == InNumber.REPEAT else -1
        return False
    if run.times < 0 and not run.linked:
        run.linked = run.digits
    if run.digits == 4 and kind == InNumber.NUMERAL and not run.cue and not run.spelled and _are_years(run.value):
        run.public = LINKED  # "In 2019, 350 people".
    run.spelled += digits == 1
    filled = 0
    if entry.foreign:
        run.style = FOREIGN
    if kind == InNumber.IBAN_HEAD:
        run.style = IBAN
    elif kind == InNumber.SCALE and digits == 2 and run.filled:  # "Two thousand six hundred".
        run.value += 99 * run.filled
    elif kind == InNumber.SPOKEN and value and (digits == run.room or run.room == 3) and run.times <= 0:
        run.value += value
        filled = value if run.room == 3 else 0
    else:
        if kind == InNumber.SCALE and not run.digits:  # "A hundred".
            run.digits = run.value = 1
        shift = _TEN_TO_THE[min(digits, KEPT_DIGITS)]
        for _ in range(run.times if run.times > 0 else 1):
            run.value = run.value % (_TEN_TO_THE[KEPT_DIGITS] // shift) * shift + value
            run.digits += digits
    is_tens = kind == InNumber.SPOKEN and value >= 20 and value % 10 == 0
    run.room = digits if kind == InNumber.SCALE else 1 if is_tens else 0
    run.filled, run.times = filled, 0
    return True


@inner
def _judge(run: np.record, other: np.record, memory: np.record, position: int) -> int:
    """The mark for the words of a run that can wait no longer. `PENDING` ties them to the other run."""
    if _is_private(run):
        run.private = 1
        return DIGITS
    if position <= memory.echo_until and _repeats(run, memory.echo_digits, memory.echo_value):
        return DIGITS
    if other.open and _repeats(run, other.digits, other.value):  # A read-back shares the fate of what was read.
        other.first = min(other.first, run.first)
        return DIGITS if other.private else PENDING
    return KEEP


@inner
def _close(run: np.record, memory: np.record, position: int) -> None:
    if run.private and run.digits >= HINTED:
        memory.echo_until, memory.echo_digits, memory.echo_value = position + ECHO_WORDS, run.digits, run.value
    run.open = run.value = 0


@inner
def _settle(marks: np.ndarray, start: int, stop: int, pending: int, verdict: int) -> None:
    for word in range(start, stop):
        if marks[word] == pending:
            marks[word] = verdict


@inner
def _is_certain(run: np.record, kind: int) -> bool:
    """Whether the run is private however it goes on."""
    if (kind == InNumber.COMPLETE and run.digits > run.public) or run.digits > CARD:
        return True
    return run.digits > LONGEST_AMOUNT and not _are_years(run.value // _TEN_TO_THE[run.digits % 4])


@inner
def _is_private(run: np.record) -> bool:
    digits, value = run.digits, run.value
    if run.spelled >= BARE:
        return True
    if digits <= run.public or digits < (run.cue if run.cue else LINKED if 0 < run.linked < BARE else BARE):
        return False
    if run.cue == ANNOUNCED or run.cue == BARE:
        return True
    zeros, rest = 0, value
    while rest:
        zeros += rest % 10 == 0
        rest //= 10
    is_round = value % 100 == 0 and value >= _TEN_TO_THE[digits - 1] and (digits < BARE or zeros * 9 >= digits * 5)
    is_times = digits <= 8 and _is_time(value // 10_000) and _is_time(value % 10_000)
    return not (is_round or is_times or _are_years(value))


@inner
def _are_years(value: int) -> bool:
    while 1900 <= value % 10_000 < 2100:
        if value < 10_000:
            return True
        value //= 10_000
    return False


@inner
def _is_time(value: int) -> bool:
    return 100 <= value < 1300 and value % 100 < 60 and value % 100 % 15 == 0


@inner
def _repeats(run: np.record, digits: int, value: int) -> bool:
    """Whether the run is the last two digits of a number, or any three or more of them."""
    fewest = 2
    while fewest <= run.digits <= digits and run.digits <= KEPT_DIGITS and (value or fewest == 2):
        if value % _TEN_TO_THE[run.digits] == run.value:
            return True
        fewest, digits, value = GROUP, digits - 1, value // 10
    return False
