"""Synthetic calls to a gym, each for one reason."""

import random
from datetime import UTC, datetime, timedelta

REASONS = {
    "cancel": [
        "I want to cancel my membership",
        "please cancel the membership for me",
        "I'd like to end my membership",
    ],
    "password": ["I need to reset my password", "can you reset my password", "I forgot my password and cannot log in"],
    "class": [
        "I want to book a yoga class",
        "can I book a class for Monday",
        "I'd like to book the evening yoga class",
    ],
    "locker": ["I lost my locker key", "my locker key is lost", "I have lost the key to my locker"],
    "sauna": ["the sauna is too cold", "I want to report that the sauna is cold", "why is the sauna so cold"],
}
REPLIES = {
    "cancel": "The contract ends after one month of notice.",
    "password": "A link for the login is in your inbox.",
    "class": "The instructor has a mat for you in the studio.",
    "locker": "Reception has a spare padlock.",
    "sauna": "A technician will check the heater.",
}
SPANISH = {
    "cancel": ["quiero cancelar mi suscripción del gimnasio", "necesito cancelar la suscripción este mes"],
    "password": ["he olvidado mi contraseña de la aplicación", "no recuerdo la contraseña de la aplicación"],
    "locker": ["he perdido la llave de mi taquilla", "no encuentro la llave de la taquilla"],
}
FILLERS = ["Okay.", "Fine, thanks.", "That was quick.", "Good to know.", "Right, I see.", "Lovely."]
USUAL = ("cancel", "password", "class", "locker")


def gym_calls(count, reasons=USUAL, prefix="a", days=range(28)):
    """A call's id ends with its reason."""
    rng, rows = random.Random(prefix), []
    for number in range(count):
        reason = reasons[number % len(reasons)]
        started = datetime(2026, 3, 2, 9, tzinfo=UTC) + timedelta(rng.choice(days))
        turns = [
            ("agent", "Thank you for calling Peak Gym. How can I help you?"),
            ("customer", f"Hi, good morning. {rng.choice(REASONS[reason])}."),
            ("agent", REPLIES[reason]),
            ("customer", rng.choice(FILLERS)),
        ]
        shared = {"conversation_id": f"{prefix}{number}-{reason}", "started_at": started.isoformat()}
        rows += [shared | {"speaker": speaker, "text": text} for speaker, text in turns]
    return rows


def spanish_requests(count):
    rng, reasons = random.Random(0), list(SPANISH) * count
    openings = ["hola", "buenos días", "hola buenas", "pues", "bueno", "perdone", ""]
    texts = [f"{rng.choice(openings)} {rng.choice(SPANISH[reason])}" for reason in reasons]
    return [{"conversation_id": f"s{n}-{reasons[n]}", "text": texts[n]} for n in range(count)]


def themes_by_reason(conversations, column="theme"):
    found = {}
    for row in conversations.to_pylist():
        found.setdefault(row["conversation_id"].rpartition("-")[2], set()).add(row[column])
    return found
