"""The analyses that ship, in the order in which they run."""

from dataclasses import asdict
from typing import TYPE_CHECKING, Any

from dialogrank.acts.schema import ACTS as ACTS_TABLE
from dialogrank.analyses.analysis import ACTS, SALIENCE, Analysis, Learner, Scope
from dialogrank.analyses.stage import Rows, Stage
from dialogrank.chapters.schema import TOPICS
from dialogrank.flags.schema import FLAGS
from dialogrank.highlights.schema import HIGHLIGHTS
from dialogrank.questions import schema as questions
from dialogrank.salience.schema import TABLES as SALIENCE_TABLES
from dialogrank.sentiment import schema as sentiment
from dialogrank.settings import Settings
from dialogrank.speakers.schema import SPEAKERS
from dialogrank.themes.schema import THEME_COLUMNS
from dialogrank.utterances.schema import UTTERANCES

if TYPE_CHECKING:
    from dialogrank.salience.index import Index


def _salience_stage(settings: Settings, index: "Index") -> Stage[Rows]:
    from dialogrank.salience.stage import SalienceStage

    return SalienceStage(index, settings.salience)


def _salience_binds(settings: Settings, scope: Scope) -> dict[str, Any]:
    chosen = asdict(settings.salience)
    # An index is calibrated anew, and an open conversation only remembers its window.
    window = ["window", "hop", "scoring", "by_speaker"]
    names = {Scope.INDEX: ["aliases"], Scope.OUTPUT: list(chosen), Scope.STREAM: window}
    return {name: chosen[name] for name in names[scope]}


def _utterance_stage(settings: Settings, index: "Index") -> Stage[Rows]:
    from dialogrank.utterances.stage import UtteranceStage

    return UtteranceStage()


def _chapter_stage(settings: Settings, index: "Index") -> Any:
    from dialogrank.chapters.stage import ChapterStage

    return ChapterStage(index, settings.salience, settings.topic_length)


def _chapter_binds(settings: Settings, scope: Scope) -> dict[str, Any]:
    return {} if scope is Scope.INDEX else {"topic_length": settings.topic_length}


def _highlight_stage(settings: Settings, index: "Index") -> Any:
    from dialogrank.highlights.stage import HighlightStage

    return HighlightStage()


def _theme_stage(settings: Settings, index: "Index") -> Any:
    from dialogrank.themes.stage import ThemeStage

    return ThemeStage(index, settings)


def _theme_learner() -> Learner:
    from dialogrank.themes.learner import ThemeLearner

    return ThemeLearner()


def _theme_models(settings: Settings) -> dict[str, str]:
    from dialogrank.encoder import load_encoder

    if settings.themes.encoder:
        load_encoder(settings.themes.encoder)
    return {"encoder": settings.themes.encoder} if settings.themes.encoder else {}


def _acts_stage(settings: Settings, index: "Index") -> Stage[Rows]:
    from dialogrank.acts.models import load_model
    from dialogrank.acts.stage import ActStage
    from dialogrank.speakers.stage import SpeakerStage

    return SpeakerStage(ActStage(load_model(settings.model)))


def _acts_models(settings: Settings) -> dict[str, str]:
    from dialogrank.acts.models import load_model

    return {"model": load_model(settings.model).version}


def _sentiment_stage(settings: Settings, index: "Index") -> Any:
    from dialogrank.sentiment.stage import SentimentStage

    return SentimentStage()


def _speaker_sentiment_stage(settings: Settings, index: "Index") -> Any:
    from dialogrank.sentiment.speakers import SpeakerSentimentStage

    return SpeakerSentimentStage()


def _question_stage(settings: Settings, index: "Index") -> Any:
    from dialogrank.questions.stage import QuestionStage

    return QuestionStage()


def _flag_stage(settings: Settings, index: "Index") -> Any:
    from dialogrank.flags.file import rules_in_force
    from dialogrank.flags.stage import FlagStage

    return FlagStage(rules_in_force(settings.rules))


BUILTIN = (
    Analysis("salience", SALIENCE, _salience_stage, SALIENCE_TABLES, essential=True, binds=_salience_binds),
    Analysis("utterances", SALIENCE, _utterance_stage, {"utterances": UTTERANCES}, essential=True),
    Analysis(
        "themes",
        SALIENCE,
        _theme_stage,
        needs=("salience",),
        columns={"conversations": THEME_COLUMNS},
        models=_theme_models,
        learner=_theme_learner,
    ),
    Analysis("topics", SALIENCE, _chapter_stage, {"topics": TOPICS}, binds=_chapter_binds),
    Analysis("highlights", SALIENCE, _highlight_stage, {"highlights": HIGHLIGHTS}, needs=("topics",)),
    Analysis("acts", ACTS, _acts_stage, {"acts": ACTS_TABLE, "speakers": SPEAKERS}, models=_acts_models),
    Analysis(
        "questions",
        ACTS,
        _question_stage,
        {"questions": questions.QUESTIONS},
        needs=("acts",),
        columns={"speakers": questions.SPEAKER_COLUMNS},
    ),
    Analysis(
        "sentiment",
        SALIENCE,
        _sentiment_stage,
        needs=("utterances",),
        columns={"utterances": sentiment.UTTERANCE_COLUMNS},
    ),
    Analysis(
        "speaker-sentiment",
        ACTS,
        _speaker_sentiment_stage,
        needs=("acts", "sentiment"),
        columns={"speakers": sentiment.SPEAKER_COLUMNS},
    ),
    Analysis("flags", ACTS, _flag_stage, {"flags": FLAGS}, needs=("sentiment",)),
)
