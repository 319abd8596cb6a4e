"""Questions that are only manners, as patterns over lower-case words that each have a space after them."""

_FILLERS = (
    "hi|hello|hey|there|good (morning|afternoon|evening)|ok|okay|oh|um|uh|so|and|but|well|yes|yeah|no|sure|great|"
    "alright|thanks|thank you|please|sorry|also|actually|excuse me|i mean"
)
_MANNERS = (
    "(how |what )?(can|could|may|would|will) (i|you|we|u|someone|anyone)( please| be able to)? (help|assist|do for)",
    "(are|would) you (be )?able to (help|assist)",
    "(is|was|will) there (be )?(anything|something)( else| more| further)?( that)?( i can (help|assist|do for))?",
    "(do you need )?anything (else|more)( i can (help|assist|do for))?",
    "(will|would|is) that (be )?(all|it|everything|ok|okay|alright|right|correct|possible)",
    "how (are|r) (you|u)( doing)?|hows (it going|your day( going)?)|how is (it going|your day( going)?)|whats up",
    "(are )?(you|u) (still )?(there|here|with me|sure)|(is )?any(one|body) (there|here)|(can|do) you hear",
    "(can|may) i ask( you)? (a question|something)|does that (make sense|work|help)|you know( what i mean)?",
    "right|really|what|huh|pardon|why|why not|how|correct|you|and you|is it|is that so|what is it|whats that",
)
_TRAILERS = "me|you|us|out|with|for|that|this|it|something|today|now|please|here|sir|maam|then|again"

OPENING = f"^(({_FILLERS}) )+"
FORMULA = f"^(({'|'.join(_MANNERS)}) )?(({_TRAILERS}) )*$"
