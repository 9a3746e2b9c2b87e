"""What `agree` shows on a terminal."""

from bq_assets.cli.output import Rows, benchmarks_by_note, draw_columns, draw_table, write
from bq_assets.features.agreement.compute import MIN_Z, TIERS
from bq_assets.features.agreement.lines import suite_sentences
from bq_assets.features.agreement.study import Study
from bq_assets.features.agreement.tables import Agreement
from bq_assets.wording import count, listing

COLUMNS = ("benchmark", "agreement", "z", "agrees", "low", "high", "n_models", "adjacent", "reliability")
PEERS_SHOWN = 10
WIDEST_GRID = 10


def draw_leaderboard(study: Study, rows: list[Agreement]) -> None:
    """Print every benchmark's agreement, then the redundant pairs, the smallest suite and the notes."""
    _draw_rows(study, rows)
    for sentence in suite_sentences(study, rows):
        write(sentence, indent=2)
    for note, names in benchmarks_by_note(rows).items():
        write(f"{note} ({'all' if len(names) == len(rows) else listing(names, 3)})", indent=2)


def draw_detail(study: Study, rows: list[Agreement]) -> None:
    """Print one benchmark's agreement by size of draw, by tier of models, and with each peer."""
    [row] = rows
    _draw_rows(study, rows)
    pairing, sizes = study.pairing(row.benchmark), study.method.sizes
    random, adjacent = pairing.by_size("random", sizes), pairing.by_size("adjacent", sizes)
    peers = sorted((p for p in study.pairs(row.benchmark) if p.tau is not None), key=lambda p: -(p.tau or 0))
    shown = peers if len(peers) <= PEERS_SHOWN else peers[: PEERS_SHOWN // 2] + peers[-PEERS_SHOWN // 2 :]
    tiers = [[tier, value] for tier in reversed(TIERS) if (value := getattr(row, tier)) is not None]
    for headers, cells in (
        (["models drawn", "random", "adjacent"], [[size, random[size], adjacent[size]] for size in random]),
        (["tier", "agreement"], tiers),
        (["peer", "tau", "n_models"], [[p.other, p.tau, p.n_models] for p in shown]),
    ):
        if cells:
            draw_table(headers, cells)
            write()
    if len(shown) < len(peers):
        write(f"The closest and farthest of {count(len(peers), 'peer')}. For all, add --matrix.")
    if row.ceiling is not None:
        write(f"Its own noise allows an agreement of about {row.ceiling:.2f} at most.")
    if row.redundant_with:
        write(f"It is redundant with {listing(row.redundant_with)}.", indent=2)
    if row.in_smallest_suite:
        write("It is in the smallest suite.")
    for note in benchmarks_by_note(rows):
        write(note, indent=2)


def draw_matrix(pairs: Rows) -> None:
    """Print each pair's τ: as a grid if one fits, and otherwise as a row for each pair."""
    names = list(dict.fromkeys(pair[side] for side in ("benchmark", "other") for pair in pairs))
    if len(names) > WIDEST_GRID or len(pairs) < len(names) * (len(names) - 1):
        draw_columns(pairs, list(pairs[0]))
        return
    taus = {(pair["benchmark"], pair["other"]): pair["tau"] for pair in pairs}
    cells = [[f"{i} {a}", *(taus.get((a, b), "") for b in names)] for i, a in enumerate(names, 1)]
    draw_table(["benchmark", *map(str, range(1, len(names) + 1))], cells)


def _draw_rows(study: Study, rows: list[Agreement]) -> None:
    """Print a sentence on the method, and the table of agreements."""
    method = study.method
    symbol = "Kendall's τ" if method.correlation == "kendall" else "Pearson's r"
    write(
        f"{symbol} with the mean win rate over "
        f"{listing(method.reference) or 'the other benchmarks'}, on {method.draws} draws of "
        f"{listing(map(str, method.sizes))} models. A benchmark agrees if z is above {MIN_Z}."
    )
    write()
    worded = [{**vars(row), "agrees": {True: "yes", False: "no", None: None}[row.agrees]} for row in rows]
    draw_columns(worded, COLUMNS, whole=["agrees"])
    write()
