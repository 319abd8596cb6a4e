"""Synthetic conversations with known chapters and highlights."""

REFUND_THEN_PASSWORD = """
agent: Thank you for calling, how can I help you today?
customer: I returned a pair of boots three weeks ago and I still have not had my refund.
agent: I am sorry about that. Do you know when the parcel with the boots reached our warehouse?
customer: The courier says that the return was delivered on the fourth, and somebody signed for the parcel.
agent: Yes, I can see the return here. The warehouse checked the boots but never released the refund.
customer: So where is my money now? It was ninety dollars, and I paid by credit card.
agent: The money is still with us. I have released the refund to your credit card just now.
customer: Does that include the shipping that I paid for the return?
agent: It does, the shipping is refunded too. I will email you a receipt for the refund by tomorrow.
customer: Good, thank you, that is a relief.
customer: I also cannot log in to the website, because it says that my password is wrong.
agent: Have you tried the link to reset the password on the login page?
customer: I tried the reset link twice, but the code never arrives and now the login is locked.
agent: The login locks after five wrong passwords. I have unlocked it, so a new reset code should arrive.
customer: Here it is. Does the new password need anything special?
agent: The password needs twelve characters and one digit, and it cannot be an old password.
customer: All right, I typed the code and chose a new password, and the website lets me log in.
agent: Lovely. The browser may still remember the old password, so let it save the new one.
customer: I have saved it. Thanks, goodbye.
"""

PLANNING = """
Ana Ruiz: The roof of the sports hall leaks in three places and the floor is starting to warp.
Ben Okoro: We have two quotes for the roof, and the cheaper firm cannot start until spring.
Cleo Marsh: The other firm can start this month, and spring is too late for the floor.
Ben Okoro: I agree with that.
Ana Ruiz: Okay, so we've decided to go with the firm that can start this month.
Ben Okoro: I'll send the signed contract to the roofers by Friday.
Ana Ruiz: Cleo, can you write to the clubs about the closure next week?
Cleo Marsh: Yes, sure.
Ben Okoro: Who pays for the damaged floor?
"""

LECTURE = """
Host: Today I'm going to talk about how glaciers move.
Host: Let me share my screen.
Host: A glacier flows because ice deforms under its own weight, much as cold honey does.
Host: I'll show you an example from the Alps in a minute.
Host: Meltwater at the bed lets the ice slide, so glaciers speed up in summer.
Host: Early surveyors drove stakes into the ice and measured them each year.
Host: Let's look at the next slide.
Host: You will see that the middle of the glacier moves faster than its edges.
"""


def turns(script, name="call", **columns):
    lines = (line.split(": ", 1) for line in script.splitlines() if line)
    return [{"conversation_id": name, "speaker": speaker, "text": text, **columns} for speaker, text in lines]
