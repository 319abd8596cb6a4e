"""The ways in which people promise, assign, decide and agree, as patterns over lower-case text."""

_NUMBER = (
    r"(?:\d+|an?|one|two|three|four|five|six|seven|eight|nine|ten|eleven|twelve|fourteen|thirty|a few|a couple of)"
)
_DAY = r"(?:mon|tues|wednes|thurs|fri|satur|sun)day"
_MONTH = r"(?:january|february|march|april|may|june|july|august|september|october|november|december)"
_ORDINAL = r"(?:\d\d?(?:st|nd|rd|th)|(?:twenty-|thirty-)?(?:first|second|third|\w+(?:eth|[rfxnhl]th)))"
_PART_OF_DAY = r"(?:morning|afternoon|evening|night|lunchtime|noon)"
_PERIOD = r"(?:week|weekend|month|quarter|year|term|sprint)"
_OCCASION = r"(?:meeting|call|sync|session|one-on-one|one-to-one|release|stand-?up)"
_DATE = (
    rf"(?:(?:(?:this|next) )?{_DAY}(?: {_PART_OF_DAY})?|(?:later )?today|tonight"
    rf"|(?:first thing )?tomorrow(?: {_PART_OF_DAY})?"
    rf"|(?:early |later )?(?:this|next) (?:{_PERIOD}|{_PART_OF_DAY})|(?:the |our )?next {_OCCASION})"
)
_LIMIT = (
    rf"(?:{_DATE}|(?:the )?end of (?:the |this |next |that )?(?:day|tomorrow|{_PERIOD}|{_MONTH})|close of business"
    rf"|(?:mid-)?{_MONTH}(?: {_ORDINAL}| \d\d?)?|the {_ORDINAL}(?: of {_MONTH})?|noon|lunch|christmas|easter|next time"
    rf"|the weekend|\d\d?(?::\d\d)? ?[ap]m|{_NUMBER} o'clock)"
)
DUE = (
    rf"\b(?:(?:by|before|no later than) {_LIMIT}|(?:(?:on|for|at|in) )?{_DATE}|over the weekend|in the morning"
    rf"|(?:within|in) (?:the next )?{_NUMBER}(?:(?: to |-| or ){_NUMBER})? (?:working |business )?(?:minutes"
    r"|hour|day|week|month)s?"
    rf"|within the (?:hour|day|week|month)|(?:right |straight )?after (?:this|the) {_OCCASION}|(?:right"
    r"|straight) after this)\b"
)

_ERRAND = (
    r"(?:send|e-?mail|write|draft|file|open|create|schedule|set up|book|arrange|follow up|reach out|contact"
    r"|ping|call|ring"
    r"|circulate|post|submit|update|review|fix|investigate|look into|find out|check with|talk to|speak to|ask|prepare"
    r"|get back|chase|take that|take care|work on|working on|put together|forward|merge|refund|escalate"
    r"|provide|report back)"
)
_SOFTLY = r"(?:(?:just|also|then|definitely|certainly|probably|try to|try and|go ahead and|be|uh|um),? )*"
I_WILL = (
    r"\b(?:i'll|i will|i shall|i can|i'm (?:going to|gonna|happy to)|i am going to|let me|i need to"
    r"|i'd be happy to|leave (?:it|that) with me)\b"
)
WILL_YOU = (
    r"\b(?:(?:can|could|will|would) you|you(?:'ll| will| need to| should| have to|'re (?:going to|gonna)"
    r"| are going to| can)|please|(?:like|want|need) you to)\b"
)

PROMISES = (
    rf"(?:{I_WILL}|{WILL_YOU}|\bwe'll|\bwill|\bgonna|\bgoing to) {_SOFTLY}{_ERRAND}\b"
    r"|\baction (?:item|point)|\btake an action"
)
DECIDES = (
    r"\b(?:we(?:'ve| have)? (?:all )?(?:decided|agreed|settled)|we're going (?:with|for)|(?:the|our) decision is"
    r"|(?:let's|we'll|we will|we're (?:going to|gonna)) (?:just )?"
    r"(?:go (?:with|for|ahead)|stick (?:with|to)|keep|drop|use|leave it|not)"
    r"|(?:is|'s|are) (?:decided|agreed|settled|approved|carried|adopted|rejected)|motion (?:carries|passes|fails))\b"
)
# Talk about the talk itself, which is done as soon as it is said.
SIGNPOSTS = (
    r"\b(?:i'll|i will|i'm (?:going to|gonna)|let me|let's|we'll|we will|we're (?:going to|gonna)|(?:can|could) you) "
    rf"{_SOFTLY}(?:show|talk about|explain|tell (?:you|us)|start|begin|move on|come (?:back )?to|hand|turn|say|see"
    r"|go (?:through|over|on|to)|share my screen|stop|skip|give you an example|hear|read|cover|walk"
    r"|introduce|ask you)\b"
)
HEDGES = r"\b(?:maybe|might|perhaps|if|whether|would|suppose|imagine|for example|for instance|not sure)\b"
AGREES = r"^(?:(?:oh|um|uh|so),? )?(?:yes|yeah|yep|sure|ok|okay|agreed|fine|will do|sounds good|great|perfect|aye)\b"
# Most decisions say in so many words what is to be.
RESOLVES = (
    r"'ll\b|\b(?:will|won't|gonna|go(?:ing)? (?:to|with|for|ahead)|let's|shall|must|should|have to|decide|decision"
    r"|agree|settle|approve|carrie[ds]|adopt|reject|pass(?:e[sd])|fails|stick|keep|stay|final|resolved|consensus"
    r"|from now|we (?:want|need|do|don't|use|drop|take|make|leave))"
    r"|\b(?:so|then|okay|right|fine),? (?:we|it's|that's|no)\b|then\.$"
)
# Most actions, likewise, look ahead.
INTENDS = (
    r"'ll\b|\b(?:will|shall|gonna|going to|can|could|would you|should|must|needs? to|ha(?:ve|s) to|let|please|action"
    r"|happy to|you to|is to|are to|work(?:ing)? on|to do|task|job|next)\b"
)
REPORTED = r"(?:^|[^s] )(?:i|he|she|they) (?:said|says|was like|were like),"  # What follows was said somewhere else.

# A sentence that leans on the one before it.
LEANS = (
    r"^(?:(?:and|so|but|okay|ok|yeah|yes|no|well|then|right|um|uh|i think),? )*(?:it|it's|that|that's|this is"
    r"|they|they're|those|which|because|he|she)\b"
    r"|\b(?:do|take|with|on|send|for|to|at|into|fix|check) (?:it|that|this|them|those)(?: one)?(?:[.,?!]|$"
    r"| (?:then|by|on|to|today|tomorrow)\b)"
)
