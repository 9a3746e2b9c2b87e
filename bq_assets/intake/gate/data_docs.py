"""Great Expectations' Data Docs for the drops in the folder. They are read again for it, and nothing is stored."""

import json
import re
import shutil
import warnings
from collections.abc import Callable, Iterator, Sequence
from datetime import UTC, datetime
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

from bq_assets.errors import InputError
from bq_assets.grouping import grouped
from bq_assets.intake.gate.breaches import GATE_SUITE
from bq_assets.intake.gate.changed_files import Examined, Examiner
from bq_assets.intake.gate.data_docs_pages import Verdict, finish_site
from bq_assets.intake.gate.expectations import SuiteGate, cell_of, scales_in
from bq_assets.intake.gate.gate_suite import declared_scales, gate_expectations, gate_suite
from bq_assets.intake.gate.rules import Bounds, probes_of
from bq_assets.intake.gate.suites.checking import OwnSuites, what_was_observed
from bq_assets.intake.gate.suites.files import SUITES_DIR
from bq_assets.intake.gate.validation import quiet_context, suite_of
from bq_assets.intake.ledger.versions import Ledger
from bq_assets.intake.project import Project
from bq_assets.keys import content_key
from bq_assets.readers.rows import MOST_PLACES, JsonObject, Reading
from bq_assets.wording import printable

# Marks a folder as a site of ours, which the next one may replace.
_MARK = ".bq-assets-data-docs"
_PARTS = ("expectations", "validations")


def write_data_docs(project: Project, out: Path, progress: Callable[[str], None]) -> Path:
    """Write the site into a folder, and return its first page."""
    try:
        _require_free(project, out)
        with TemporaryDirectory(prefix="bq-assets-") as scratch, warnings.catch_warnings(action="ignore"):
            site = Path(scratch)
            finish_site(site, *_build(project, site, progress))
            out.mkdir(parents=True, exist_ok=True)
            (out / _MARK).touch()
            for part in (out / name for name in _PARTS if (out / name).exists()):
                shutil.rmtree(part)
            shutil.copytree(site, out, dirs_exist_ok=True, copy_function=shutil.copyfile)
    except OSError as error:
        raise InputError(
            f"{out} cannot be written ({error.strerror}). Give a folder that you can write to."
        ) from None
    return out / "index.html"


def _require_free(project: Project, out: Path) -> None:
    """Refuse a folder in which the site would destroy something, or be read as drops or suites."""
    for own in (project.drops_dir, project.warehouse_dir, project.root / SUITES_DIR):
        if out.resolve().is_relative_to(own.resolve()):
            raise InputError(f"{out} is in {own}, which has another use. Give a folder outside it.")
    if out.exists() and not (out / _MARK).exists() and any(out.iterdir()):
        raise InputError(f"{out} holds other files. Give a new or empty folder.")


def _build(
    project: Project, folder: Path, progress: Callable[[str], None]
) -> tuple[dict[str, str], list[Verdict]]:
    """Have Great Expectations write its pages. Returns each suite's title by its name there, and the verdicts."""
    config, gate, own = project.config, SuiteGate(), OwnSuites(project.config.suites)
    by_file = grouped((each.label.file or "", each) for each in own.expectations)
    names = {file: _site_name(file, position) for position, file in enumerate(by_file, 1)}
    backend = {"class_name": "TupleFilesystemStoreBackend", "base_directory": str(folder)}
    site = {
        "class_name": "SiteBuilder",
        "show_how_to_buttons": False,
        "store_backend": backend,
        "site_index_builder": {"class_name": "DefaultSiteIndexBuilder"},
    }
    context = quiet_context(data_docs_sites={"drops": site})
    context.suites.add(gate_suite(declared_scales(config.catalog)))
    for file, expectations in by_file.items():
        entries = [_inert(each.written) for each in expectations]
        context.suites.add(suite_of(names[file], entries, f"From {_plain(file)}."))
    now, verdicts = datetime.now(UTC), []
    for path, reading in _readings(project, progress):
        results = _gate_results(gate, path, reading, lambda name: config.catalog.benchmark(name).bounds)
        verdicts.append(_store(context, GATE_SUITE, path, results, now))
        outcomes = own.outcomes(reading) if all(each["success"] for each in results) else []
        for file, found in grouped((each.expectation.label.file or "", each) for each in outcomes).items():
            results = [_result(o.expectation.written, o.success, o.result, o.error) for o in found]
            verdicts.append(_store(context, names[file], path, results, now))
    progress("Writing the pages")
    context.build_data_docs(build_index=False)
    return {GATE_SUITE: GATE_SUITE} | {name: file for file, name in names.items()}, verdicts


def _readings(project: Project, progress: Callable[[str], None]) -> Iterator[tuple[str, Reading]]:
    """Yield the path and the reading of every drop in the folder."""
    examiner = Examiner(
        Ledger(), project.settings, project.config.catalog, lambda path: progress(f"Checking {path}"), [], ()
    )
    for each in examiner.examine(examiner.with_members(project.find_drops()), None):
        if isinstance(each, Examined) and not each.reading.ignored:
            yield each.file.path, each.reading


def _gate_results(gate: SuiteGate, path: str, reading: Reading, bounds: Bounds) -> list[JsonObject]:
    """The gate's verdicts on one drop, counted over all its rows. A file with no rows fails with the reason."""
    scales = scales_in([reading], bounds)
    expectations = gate_expectations(scales)
    if reading.rows is None:
        reason = " ".join(problem.describe(path) for problem in reading.problems)
        return [_result(entry, False, {}, reason) for entry in expectations.values()]
    probes = [probe for _, own in probes_of(reading, bounds) for probe in own]
    failures = zip(probes, gate.failures(probes, scales), strict=True)
    by_key = grouped(((probe.column, probe.expected), (probe, rows)) for probe, rows in failures)
    results = []
    for key, entry in expectations.items():
        own = by_key.get(key, [])
        # With no unreadable cell there is no probe for one, and the expectation is met all the same.
        if own or key[1] == "empty":
            n_failed, n_rows = sum(len(rows) for _, rows in own), len(reading.rows)
            found = {
                "element_count": n_rows,
                "unexpected_count": n_failed,
                "unexpected_percent": 100 * n_failed / max(n_rows, 1),
                "partial_unexpected_list": [
                    cell_of(p, int(row)) for p, rows in own for row in rows[:MOST_PLACES]
                ],
            }
            results.append(_result(entry, not n_failed, found))
    return results


def _result(entry: JsonObject, success: bool, found: JsonObject, error: str | None = None) -> JsonObject:
    info = {"raised_exception": bool(error), "exception_message": error, "exception_traceback": error}
    if not success and "unexpected_count" in found and "unexpected_percent" not in found:
        # The page fails on a count with no percentage, which expectations about distinct values give.
        found = {"observed_value": what_was_observed(found)}
    return {"expectation_config": entry, "success": success, "result": found, "exception_info": info}


def _store(context: Any, suite: str, path: str, results: Sequence[JsonObject], now: datetime) -> Verdict:
    """Put one suite's validation of one drop where the site's builder finds it."""
    from great_expectations import __version__
    from great_expectations.core import (
        ExpectationSuiteValidationResult,
        ExpectationValidationResult,
        RunIdentifier,
    )
    from great_expectations.data_context.types.resource_identifiers import (
        ExpectationSuiteIdentifier,
        ValidationResultIdentifier,
    )
    from great_expectations.expectations.expectation_configuration import ExpectationConfiguration

    built = [
        ExpectationValidationResult(
            **each | {"expectation_config": ExpectationConfiguration(**each["expectation_config"])}
        )
        for each in map(_inert, results)
    ]
    n_met, run = sum(each["success"] for each in results), RunIdentifier("drops", now)
    statistics = {
        "evaluated_expectations": len(results),
        "successful_expectations": n_met,
        "unsuccessful_expectations": len(results) - n_met,
        "success_percent": 100 * n_met / len(results),
    }
    meta = {
        "great_expectations_version": __version__,
        "run_id": run,
        "batch_kwargs": {"data_asset_name": _plain(path)},
    }
    validation = ExpectationSuiteValidationResult(n_met == len(results), built, suite, {}, statistics, meta)
    key: Any = ValidationResultIdentifier(ExpectationSuiteIdentifier(suite), run, content_key(path))
    context.validation_results_store.set(key, validation)
    rejects = any(
        not each["success"] and each["expectation_config"].get("severity", "critical") == "critical"
        for each in results
    )
    page = f"validations/{'/'.join(key.to_tuple())}.html"
    return Verdict(path, suite, page, n_met, len(results), rejects)


def _site_name(file: str, position: int) -> str:
    """A name for a suite that is safe as a path and in a link, and that no other has."""
    return f"{position}-{re.sub(r'[^A-Za-z0-9_-]', '_', Path(file).stem)[:80]}"


def _inert(value: JsonObject) -> Any:
    """The value as plain JSON in which nothing opens a tag. The site's templates do not escape every text."""
    from great_expectations.util import convert_to_json_serializable

    return json.loads(re.sub(r"<(?=[A-Za-z/!?$])", "‹", json.dumps(convert_to_json_serializable(value))))


def _plain(path: str) -> str:
    """A path that can stand in a page's markup, with look-alikes for the marks that could not."""
    return printable(path).translate(str.maketrans("<>\"'`\\$&[]", "‹›”’ˋ⧵＄＆［］"))
