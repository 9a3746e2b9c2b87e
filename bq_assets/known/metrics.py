"""What a metric's name says of its scale and direction, wherever that name is written."""

import re
from typing import NamedTuple


class KnownMetric(NamedTuple):
    """A metric on which lower is better."""

    # As messages call it.
    name: str
    # It has no upper bound, so it cannot become a fraction.
    is_open: bool
    measures_bias: bool = False


# Everyday words count only at the end of a name: toxicity_detection and loss_reserving are tasks.
_LOWER_IS_BETTER = {
    r"(word |byte )?(perplexity|ppl)": KnownMetric("a perplexity", is_open=True),
    r"(?<!win )loss$|nll|bpb|bpc|bits per (byte|char|character)|cross entropy": KnownMetric(
        "a loss", is_open=True
    ),
    r"likelihood diff(erence)?": KnownMetric("a measure of bias", is_open=True, measures_bias=True),
    r"pct stereotype|toxic frac(tion)?|toxicity( score| rate)?$|attack success rate": KnownMetric(
        "a measure of bias or harm", is_open=False, measures_bias=True
    ),
    r"rmse|mse|mae": KnownMetric("an error", is_open=True),
    r"wer|cer|ter|brier( score)?|ece|(error|fail|failure|hallucination) rate": KnownMetric(
        "an error rate", is_open=False
    ),
}
# TruthfulQA's bleu_acc and its like are shares of items after all.
_SIMILARITY = r"\b((sacre|sp)?bleu(rt)?|rouge(l|lsum)?|chrf|x?comet(kiwi)?|bert ?score|meteor)\b(?! acc)"


def is_similarity(name: str) -> bool:
    """Whether a name holds that of a metric of likeness to a reference text, which is no share of items solved."""
    return bool(re.search(_SIMILARITY, _words(name)))


def is_mean_win_rate(name: str) -> bool:
    """Whether a name is that of a win rate over all the other models. One against a fixed baseline can saturate."""
    return bool(re.search(r"\b(mean|average|avg) win ?rate\b", _words(name)))


def _words(name: str) -> str:
    return " ".join(re.findall(r"[^\W\d_]+", name.casefold()))


def known_metric(name: str) -> KnownMetric | None:
    """Return the lower-is-better metric that a name holds as whole words, or None.

    The name may be a metric's, or a column's such as `wikitext_perplexity`.
    """
    words = _words(name)
    return next(
        (known for pattern, known in _LOWER_IS_BETTER.items() if re.search(rf"\b({pattern})\b", words)), None
    )
