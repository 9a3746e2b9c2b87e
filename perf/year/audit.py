"""Setting what each recipient heard against what the story expects."""

from collections import Counter

from perf.year.recipients import FLAKY, STEADY
from perf.year.story import fault_of

RETENTION_DAYS = 30


def is_told_by(expected, heard):
    is_whole = " more: see alerts.log" not in heard.text
    phrases = list(expected.phrases.items())[: None if is_whole else 1]
    return (
        expected.day <= heard.day
        and expected.title in (heard.title, heard.title.partition(":")[0])
        and all(each in heard.text if n is None else heard.text.count(each) == n for each, n in phrases)
    )


def audit(expected, heard, recipient, days):
    """Set what a recipient heard against the story. Yields a verdict and its subject for each message."""
    destination = "mail" if "@" in recipient else recipient

    def first_chance(message):
        harmless = (None, "recipient") if recipient == STEADY else (None,)
        return next(day for day in range(message.day, 9999) if fault_of(destination, day) in harmless)

    told, last = set(), -1
    for message in heard:
        fitting = [n for n, each in enumerate(expected) if is_told_by(each, message)]
        if not (untold := [n for n in fitting if n not in told]):
            yield "repeated" if fitting else "unexpected", message
            continue
        place = next((n for n in untold if n > last), untold[-1])
        # A message that an outage held up must say so, and no other may.
        is_late = message.day > first_chance(expected[place])
        is_late |= (message.day > expected[place].day) != ("Delayed: " in message.text)
        yield "out of order" if place < last else "late" if is_late else "as expected", message
        told.add(place)
        last = max(last, place)
    for message in (each for n, each in enumerate(expected) if n not in told):
        if first_chance(message) >= days:
            yield "still waiting", message
        elif recipient == FLAKY and first_chance(message) - message.day >= RETENTION_DAYS:
            yield "given up", message
        else:
            yield "lost", message


def report_messages(story, heard, days):
    """Print what became of the story's messages. Returns the number of faults."""
    faults = ("lost", "repeated", "out of order", "late", "unexpected")
    kinds = ("as expected", "given up", "still waiting", *faults)
    print(f"\nThe story has {len(story.expected)} messages in {days} days.")
    for title, n in Counter(each.title for each in story.expected).most_common():
        print(f"{n:5} {title}")
    print(f"\n{'':18}" + "".join(f"{kind:>14}" for kind in kinds))
    wrong = []
    for recipient, messages in heard.items():
        verdicts = list(audit(story.expected, messages, recipient, days))
        counts = Counter(verdict for verdict, _ in verdicts)
        print(f"{recipient:18}" + "".join(f"{counts[kind]:14}" for kind in kinds))
        wrong += [f"{recipient}, {verdict}: {message}" for verdict, message in verdicts if verdict in faults]
    print(*wrong, sep="\n")
    return len(wrong)
