"""Tells where speech is not English, so that an English model does not name its acts.

Only positive evidence counts: another script, or the everyday words and accents of another language. Jargon, names
and numbers count for neither side.
"""

from functools import cache

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc

from dialogrank.arrays.patterns import matches

_ENGLISH = """the and that this you your it it's its that's i'm i'll i've don't can't didn't you're we're they he she
with have has had are were be been not but what when where which who how why there they're would could should can of to
for from at my our if or yeah yes thanks thank please hello hi just know think like right about does did get got need
want going mm-hmm uh-huh sure sorry help name good well really one some any out up then because"""

# Frequent in their language, and neither English words nor common names, units or abbreviations.
_FOREIGN = {
    "Spanish": """que el los las una por para pero como muy esto eso esta este ese esa es lo se su sus del yo tengo
        tiene puede puedo usted gracias hola bueno buenos buenas porque cuando donde nada hacer estoy ahora entonces
        claro quiero vamos bien mucho cuenta favor""",
    "Italian": """che il gli della delle dei degli nel nella sono questo questa quello anche allora quindi cosa ciao
        grazie buongiorno molto tutto tutti essere abbiamo siamo sei di ci una uno alla dal sul suo mio poi bene fatto
        posso vorrei adesso sempre ancora oggi""",
    "French": """le les des une est et je tu il elle nous vous ils c'est j'ai n'est qu'il pas qui dans avec sur mais
        oui bonjour merci alors donc ce cette votre mon suis avez sont fait tout aussi d'accord du au ne""",
    "Portuguese": "uma com meu minha isso muito obrigado obrigada tem tenho ele ela eu foi mais os ao seu sua aqui",
    "German": """der das und ist nicht ich sie wir ein eine einen zu mit auf auch aber wenn dann noch haben habe sind
        wie nein danke bitte guten dass sich oder wird kann schon ihre ihnen mir mein meine jetzt""",
    "Dutch": "het een ik niet dat zijn voor maar ook wel naar heb heeft hebben jij wij nog dit deze mijn uw goed",
    "Nordic": "och att det jag inte som har jeg ikke og hvad hva tak tack takk skal ska vil kan hej",
    "Finnish": "ei että mutta kun niin olen kiitos joo ovat oli tai kanssa voi",
    "Slavic": "nie jest tak czy ale jak dla mnie jsem jsou ano nebo jako smo kako nije hvala prosze",
    "Romanian": "este sunt pentru nu cu mai foarte vreau acest",
    "Turkish": "bir bu ve evet ama var yok daha gibi merhaba tamam nasil sonra",
    "Indonesian": "yang saya tidak ini itu dengan untuk anda ada bisa sudah terima kasih dari akan kami apa",
    "Tagalog": "ang ng mga ako ko po ka salamat naman lang yung ito",
    "Hindi": "hai hain nahi nahin kya aap mein mera meri mujhe aur yeh haan raha karna",
    "Swahili": "kwa katika hii sana asante kwamba lakini ndiyo habari",
}
_SCRIPT_WEIGHT = 3  # Some scripts put a whole sentence between two spaces.
_LEAST_EVIDENCE = 3
_WORDS_PER_EVIDENCE = 8
_MAJORITY = 3


def not_english(forms: pa.Array, spelling: np.ndarray, starts: np.ndarray, stops: np.ndarray) -> np.ndarray:
    """Whether each range of words is in another language. Word `i` has the bare form `forms[spelling[i]]`."""
    english, listed = _lists()
    weights = pc.is_in(forms, listed).to_numpy(zero_copy_only=False).astype(np.int32)
    odd = np.flatnonzero(pc.invert(pc.string_is_ascii(forms)).to_numpy(zero_copy_only=False))
    if len(odd):
        accented = matches(forms.take(odd), r"[^\x00-\x7f\PL]")
        weights[odd] = np.where(matches(forms.take(odd), r"[^\p{Latin}\PL\p{Common}]{2}"), _SCRIPT_WEIGHT, accented)

    def within(by_form: np.ndarray) -> np.ndarray:
        sums = np.zeros(len(spelling) + 1, np.int32)
        np.cumsum(by_form.astype(np.int32).take(spelling), out=sums[1:])
        return sums[stops] - sums[starts]

    foreign = within(weights)
    suspect = foreign >= np.maximum(_LEAST_EVIDENCE, (stops - starts) / _WORDS_PER_EVIDENCE)
    if not suspect.any():
        return suspect
    return suspect & (foreign > _MAJORITY * within(pc.is_in(forms, english).to_numpy(zero_copy_only=False)))


@cache
def _lists() -> tuple[pa.Array, pa.Array]:
    return pa.array(_ENGLISH.split()), pa.array(" ".join(_FOREIGN.values()).split())
