"""Kendall's τ-b.

`pair_signs` and `cosine` are its definition, for short rankings or a chosen set of pairs. `tau_matrix` and
`mean_tau` compare many long rankings at once, without holding every pair in memory. `Rankings` compares one
with many, and `mean_peer_taus` gives each ranking's mean τ with the others.
"""

from collections.abc import Iterator
from functools import cached_property
from typing import Any

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from bq_assets.metrics.records import Bools, Floats, Ints

Places = NDArray[np.signedinteger]
Signs = NDArray[np.int8]
Words = NDArray[np.uint64]

_SIGNS_AT_ONCE = 1 << 22
_SIGNS_IN_CACHE = 1 << 18
_SIGNS_KEPT = 1 << 28
_SIGNS_SUMMED = 1 << 25


def pair_signs(gaps: Floats, tie: float) -> Signs:
    """The sign of each gap between two scores: 1, -1, or 0 for a tie or a NaN."""
    return (gaps > tie).view(np.int8) - (gaps < -tie).view(np.int8)


def cosine(one: Floats | Signs, other: Floats | Signs) -> Floats:
    """The cosine of the angle between two vectors, along the last axis. NaN where either is all zeros.

    For the `pair_signs` of two rankings this is Kendall's τ-b, over whichever pairs the caller chose.
    For two centred vectors it is Pearson's r.
    """
    one, other = one.astype(float, copy=False), other.astype(float, copy=False)
    dot = "...i,...i->..."
    scale = np.sqrt(np.einsum(dot, one, one) * np.einsum(dot, other, other))
    return np.asarray(np.clip(np.einsum(dot, one, other) / np.where(scale > 0, scale, np.nan), -1, 1))


def tau_matrix(scores: Floats, tie: float) -> Floats:
    """τ-b between all rows of rankings × models, each two over the models that both have.

    A missing score is NaN, and so is an undefined τ. Scores within `tie` of each other are tied.
    """
    return tau_matrices(scores[np.newaxis], tie).squeeze(axis=0)


def mean_tau(scores: Floats, tie: float) -> float | None:
    """The mean of the defined τ-b between different rows of rankings × models; None if there is none."""
    if np.isnan(scores).any():
        taus = tau_matrix(scores, tie)[np.triu_indices(len(scores), 1)]
        return None if np.isnan(taus).all() else float(np.nanmean(taus))
    # τ-b is the cosine of two rankings' vectors of signs, so the length of their sum gives all pairs at once.
    _, places, beaten = _ranks(scores, np.ones(scores.shape, bool), tie)
    untied = beaten.sum(axis=1, dtype=np.int64)
    places, beaten, weights = places[untied > 0], beaten[untied > 0], untied[untied > 0] ** -0.5
    n_rankings, n_models = places.shape
    if n_rankings < 2:
        return None
    length, step = 0.0, max(1, _SIGNS_IN_CACHE // (n_rankings * n_models))
    for start in range(0, n_models, step):
        some, later = np.s_[:, start : start + step, np.newaxis], np.s_[:, np.newaxis, start:]
        signs = (beaten[some] > places[later]).view(np.int8) - (beaten[later] > places[some]).view(np.int8)
        length += float((np.triu(np.tensordot(weights, signs, 1)) ** 2).sum())
    return min(1.0, (length - n_rankings) / (n_rankings * (n_rankings - 1)))


class Rankings:
    """Rankings × models, with NaN for a missing score, to be compared with one ranking after another."""

    def __init__(self, scores: Floats, tie: float) -> None:
        self._scores, self._tie = scores, tie

    def taus(self, own: Floats) -> Floats:
        """τ-b between `own` and each ranking, over the models that both have. NaN where it is undefined."""
        n_rankings, n_models = self._scores.shape
        has = ~np.isnan(own)
        if n_rankings * n_models**2 <= _SIGNS_KEPT and 4 * has.sum() >= n_models:
            blocks = iter(self._kept)
        else:
            # Few of the pairs concern it, or they are too many to keep.
            own, blocks = own[has], self._bits(self._scores[:, has])
        counts = np.zeros((4, n_rankings), np.int64)
        has, lowered = ~np.isnan(own), own - self._tie
        for some, wins, pairs in blocks:
            flags = [
                lowered[some, np.newaxis] > own,
                lowered > own[some, np.newaxis],
                has[some, np.newaxis] & has,
            ]
            own_wins, own_losses, own_pairs = _packed(np.array([flags]))[0]
            both = wins & own_wins, wins & own_losses, pairs & own_wins, wins & own_pairs
            counts += [np.bitwise_count(each).sum(axis=1, dtype=np.int64) for each in both]
        concordant, discordant, own_untied, untied = counts.astype(float)
        scale = np.sqrt(own_untied * untied)
        return np.asarray((concordant - discordant) / np.where(scale > 0, scale, np.nan))

    @cached_property
    def _kept(self) -> list[tuple[slice, Words, Words]]:
        return list(self._bits(self._scores))

    def _bits(self, scores: Floats) -> Iterator[tuple[slice, Words, Words]]:
        """For some models at a time, in each ranking: which models they beat, and which they are ranked with."""
        if not scores.size:
            return
        present = ~np.isnan(scores)
        _, places, beaten = _ranks(scores, present, self._tie)
        step = max(1, _SIGNS_AT_ONCE // scores.size)
        for start in range(0, scores.shape[1], step):
            some = slice(start, start + step)
            wins = beaten[:, some, np.newaxis] > places[:, np.newaxis]
            pairs = present[:, some, np.newaxis] & present[:, np.newaxis]
            yield some, _packed(wins[np.newaxis])[0], _packed(pairs[np.newaxis])[0]


def mean_peer_taus(scores: Floats, counted: Bools, tie: float) -> Floats:
    """For samples × rankings × models, each ranking's mean τ-b with its peers. NaN where none is defined.

    `counted` says which two rankings are peers. Every sample lacks the same scores.
    """
    n_samples, n_rankings, n_models = scores.shape
    # Rankings of one kind have the same models and the same peers, and are peers of one another.
    traits = np.hstack([~np.isnan(scores[0]), counted | np.eye(n_rankings, dtype=bool)])
    kind_of = {row.tobytes(): index for index, row in enumerate(traits)}
    # Below this many rankings, comparing every two is quicker.
    if n_rankings >= 32 + 8 * len(kind_of) and n_rankings * n_models**2 <= _SIGNS_SUMMED:
        return _means_by_kind(scores, np.array([kind_of[row.tobytes()] for row in traits]), counted, tie)
    means = np.full((n_samples, n_rankings), np.nan)
    step = max(1, _SIGNS_IN_CACHE * 4 // n_rankings**2)
    for start in range(0, n_samples, step):
        taus = tau_matrices(scores[start : start + step], tie)
        defined = counted & ~np.isnan(taus)
        sums, sizes = taus.sum(axis=2, where=defined), defined.sum(axis=2)
        np.divide(sums, sizes, out=means[start : start + step], where=sizes > 0)
    return means


def _means_by_kind(scores: Floats, kinds: Ints, counted: Bools, tie: float) -> Floats:
    """`mean_peer_taus` in a time that grows with the number of rankings, and not with its square.

    τ-b is the product of two vectors of signs, each divided by its length over the models that both have. So
    the vectors of all the peers of one kind can be summed first. `kinds` names each kind by one of its rankings.
    """
    order = kinds.argsort(kind="stable")
    examples, starts, kind = np.unique(kinds[order], return_index=True, return_inverse=True)
    spans = list(map(slice, starts, [*starts[1:], None]))
    own_kind = kind[:, np.newaxis] == np.arange(len(examples))
    is_peer = counted[np.ix_(order, examples)] | own_kind
    if scores.shape[2] % 2 == 0:
        scores = np.pad(scores, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
    has = ~np.isnan(scores[0, examples].T)
    has_pair = (_turned(has) & has).reshape(-1, len(examples)).T.astype(np.float32)
    step = max(1, _SIGNS_IN_CACHE // 4 // len(order))
    chunks = [slice(start, start + step) for start in range(0, has_pair.shape[1], step)]
    means = np.full(scores.shape[:2], np.nan)
    for sample, row in zip(scores, means, strict=True):
        own = np.ascontiguousarray(sample[order].T)
        wins, losses = (
            each.reshape(-1, len(order)) for each in (own - tie > _turned(own), _turned(own - tie) > own)
        )
        untied = np.zeros((len(order), len(examples)))
        for some in chunks:
            untied += (has_pair[:, some] @ (wins[some] | losses[some]).astype(np.float32)).T
        weights = np.divide(1, np.sqrt(untied), out=np.zeros(untied.shape), where=is_peer & (untied > 0))
        products = np.zeros(weights.shape)
        for some in chunks:
            signs = (wins[some].view(np.int8) - losses[some].view(np.int8)).astype(float)
            summed = np.array([signs[:, span] @ weights[span] for span in spans])
            for index, span in enumerate(spans):
                products[span] += (summed[:, :, index] @ signs[:, span]).T
        is_ranked = weights > 0
        # Each ranking is in the sum of its own kind, where it adds a τ of 1.
        itself = is_ranked[own_kind]
        sizes = (is_ranked * np.add.reduceat(is_ranked, starts, dtype=int).T[kind]).sum(axis=1) - itself
        row[order] = ((products * weights).sum(axis=1) - itself) / np.where(sizes > 0, sizes, np.nan)
    return np.asarray(np.clip(means, -1, 1))


def _turned(values: NDArray[Any]) -> NDArray[Any]:
    """For an odd number of models × rankings, the turns of their ring that meet every pair of models once."""
    windows = sliding_window_view(np.concatenate([values, values]), len(values), axis=0)
    return windows[1 : len(values) // 2 + 1].swapaxes(1, 2)


def tau_matrices(scores: Floats, tie: float) -> Floats:
    """`tau_matrix` for samples × rankings × models. Every sample lacks the same scores."""
    n_samples, n_rankings, n_models = scores.shape
    taus = np.full((n_samples, n_rankings, n_rankings), np.nan)
    if not scores.size:
        return taus
    if n_models % 2 == 0:
        # `_net_concordance` needs an odd number of models, and a missing one changes nothing.
        scores = np.pad(scores, ((0, 0), (0, 0), (0, 1)), constant_values=np.nan)
    present = ~np.isnan(scores[0])
    order, places, beaten = _ranks(scores, present, tie)
    untied = _untied_pairs(order, beaten, present)
    scale = np.sqrt(untied * untied.swapaxes(1, 2))
    np.divide(_net_concordance(places, beaten), scale, out=taus, where=scale > 0)
    return taus


def _ranks(scores: Floats, present: Bools, tie: float) -> tuple[Places, Places, Places]:
    """Sort each ranking. Returns the models from worst to best, their places, and how many each one beats.

    To beat a model is to lead it by more than `tie`, so model i beats model j exactly when beaten[i] >
    places[j]. Missing models come last and beat none.
    """
    n_models = scores.shape[-1]
    small = np.int16 if n_models < 2**15 else np.int32
    filled = np.where(present, scores, np.inf).reshape(-1, n_models)
    order = filled.argsort(axis=1)
    rows = np.take_along_axis(filled, order, axis=1)
    places, beaten = np.empty(rows.shape, small), np.empty(rows.shape, small)
    np.put_along_axis(places, order, np.arange(n_models, dtype=small), axis=1)
    np.put_along_axis(beaten, order, np.array([row.searchsorted(row - tie) for row in rows]), axis=1)
    return order.reshape(scores.shape), places.reshape(scores.shape), beaten.reshape(scores.shape) * present


def _untied_pairs(order: Places, beaten: Places, present: Bools) -> Floats:
    """At [sample, a, b], how many pairs of the models of ranking b are not tied in ranking a."""
    n_samples, n_rankings, n_models = order.shape
    model_sets, set_of = np.unique(np.packbits(present, axis=1), axis=0, return_inverse=True)
    has = np.unpackbits(model_sets, axis=1, count=n_models).T.astype(beaten.dtype, order="C")
    untied = np.empty((n_samples, n_rankings, len(model_sets)))
    samples = np.arange(n_samples)[:, np.newaxis]
    among_worst = np.zeros((n_samples, n_models + 1, len(model_sets)), dtype=beaten.dtype)
    for ranking in range(n_rankings):
        np.cumsum(has[order[:, ranking]], axis=1, dtype=beaten.dtype, out=among_worst[:, 1:])
        untied[:, ranking] = (among_worst[samples, beaten[:, ranking]] * has).sum(axis=1)
    return untied[:, :, set_of.ravel()]


def _net_concordance(places: Places, beaten: Places) -> Floats:
    """Concordant minus discordant pairs, counted 64 at a time.

    A matrix product of signs would be shorter, but BLAS threads slow it manyfold on a busy machine.
    """
    n_samples, n_rankings, n_models = places.shape
    # On a ring of an odd number of models, turns of 1 to n // 2 meet every pair once.
    turned_places, turned_beaten = (
        sliding_window_view(np.concatenate([part, part], axis=2), n_models, axis=2)[
            :, :, 1 : n_models // 2 + 1
        ]
        for part in (places, beaten)
    )
    net = np.zeros((n_samples, n_rankings, n_rankings))
    turn_step = max(1, _SIGNS_AT_ONCE // (n_rankings * n_models))
    sample_step = max(1, turn_step // max(1, n_models // 2))
    for sample in range(0, n_samples, sample_step):
        some = slice(sample, sample + sample_step)
        for turn in range(0, n_models // 2, turn_step):
            turns = slice(turn, turn + turn_step)
            wins = beaten[some, :, np.newaxis] > turned_places[some, :, turns]
            losses = turned_beaten[some, :, turns] > places[some, :, np.newaxis]
            won, untied = _packed(wins), _packed(wins | losses)
            for ranking in range(n_rankings):
                both = untied[:, ranking:] & untied[:, ranking, np.newaxis]
                discordant = won[:, ranking:] ^ won[:, ranking, np.newaxis]
                discordant &= both
                against = np.bitwise_count(discordant)
                balance = (np.bitwise_count(both) - against - against).view(np.int8)
                net[some, ranking, ranking:] += balance.sum(axis=2, dtype=np.int32)
    return net + np.triu(net, 1).swapaxes(1, 2)


def _packed(flags: Bools) -> Words:
    """Pack all axes but the first two into 64-bit words, padded with zeros."""
    octets = np.packbits(flags.reshape(*flags.shape[:2], -1), axis=2)
    words = np.zeros((*flags.shape[:2], -(-octets.shape[2] // 8)), dtype=np.uint64)
    words.view(np.uint8)[:, :, : octets.shape[2]] = octets
    return words
