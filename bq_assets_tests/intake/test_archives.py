"""An archive behaves as a folder does."""

import bz2
import gzip
import tarfile
import tempfile
from contextlib import nullcontext
from dataclasses import replace
from itertools import cycle

import pytest

from bq_assets.config import limits
from bq_assets.features.ingest.files import fresh_admission
from bq_assets.features.ingest.folder_state import folder_state
from bq_assets.features.ingest.preview import preview
from bq_assets.features.ingest.withdrawal import paths_meant
from bq_assets.intake.discovery import archives, folders
from bq_assets.intake.discovery.fetching import Copy
from bq_assets.intake.discovery.files import Found
from bq_assets.intake.discovery.folders import missing_folders
from bq_assets.intake.ledger.versions import Ledger
from bq_assets_tests.fuzz.cases import FIXTURES, RUNS
from bq_assets_tests.fuzz.mutations import CODECS, tarred, zipped
from bq_assets_tests.team import Team

GOOD = b"model,quiz\na,0.2\nb,0.5\nc,0.8\n"
FLAT = b"model,quiz\na,0.5\nb,0.51\nc,0.52\n"
ITEMS = b"item,score\n1,1\n2,0\n"
PACKERS = {
    ".zip": zipped,
    ".zip.gz": lambda files: gzip.compress(zipped(files)),
    ".tar": tarred,
    ".tgz": lambda files: gzip.compress(tarred(files)),
    **{f".tar{codec}": lambda files, pack=pack: pack(tarred(files)) for codec, (pack, _) in CODECS.items()},
}


def put(team, files):
    for name, content in files.items():
        team.write(f"drops/{name}", "").write_bytes(content)


def previewed(team):
    return preview(team.project.find_drops(), team.project.config, lambda text: None).rows


def statuses(team):
    return {row.path: row.status for row in previewed(team)}


def admit(team, ledger, files=None, workers=None):
    """One run's pass through the gate, with no warehouse. Gives the paths that it loads."""
    admission = replace(
        fresh_admission(team.project.config, lambda text: None), ledger=ledger, workers=workers
    )
    batches = admission.admit_files(files or team.project.find_drops())
    return [version.path for batch in batches for version, _ in batch]


def present(ledger):
    return {path: version.status for path, version in ledger.latest().items() if version.is_present}


def entry(name, kind, target=""):
    info = tarfile.TarInfo(name)
    info.type, info.linkname = kind, target
    return info


@pytest.fixture
def unpackings(monkeypatch, tmp_path):
    """The name of each archive as it is unpacked. Nothing may be left in the temp folder afterwards."""
    names, unpack = [], archives.unpack
    (tmp_path / "temp").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "temp"))
    monkeypatch.setattr(archives, "unpack", lambda path, to: names.append(path.name) or unpack(path, to))
    yield names
    assert list((tmp_path / "temp").iterdir()) == []


@pytest.mark.parametrize("ending", PACKERS)
def test_a_bad_or_stray_member_stops_no_other(team, unpackings, ending):
    members = {
        "z/r.csv": GOOD,
        "z/bad.csv": b"model,quiz\n,1\n",
        "z/cut.csv.gz": gzip.compress(FLAT)[:-12],
        "z/inner.zip": zipped({"s.csv": FLAT}),
        "z/stdout": b"all done\n",
        "__MACOSX/z/._r.csv": b"\0",
    }
    put(team, {f"logs{ending}": PACKERS[ending](members)})
    assert statuses(team) == {
        f"logs{ending}/z/r.csv": "loaded",
        f"logs{ending}/z/stdout": "ignored",
        **{f"logs{ending}/z/{name}": "rejected" for name in ("bad.csv", "cut.csv.gz", "inner.zip")},
    }
    assert len(unpackings) == 1


def files_of(run):
    paths = (path for path in sorted([run, *run.rglob("*")]) if path.is_file())
    return {p.relative_to(FIXTURES).as_posix().replace(".py.txt", ".py"): p.read_bytes() for p in paths}


def test_every_harness_gives_the_same_in_an_archive(team, tmp_path):
    files = {n: c for runs in RUNS.values() for run in FIXTURES.glob(runs) for n, c in files_of(run).items()}
    put(team, files)
    loose = previewed(team)
    (team.root / "drops").rename(tmp_path / "away")
    put(team, {"all.tar": tarred(files)})
    assert [replace(row, path=row.path.removeprefix("all.tar/")) for row in previewed(team)] == loose
    assert {"ignored", "loaded"} <= {row.status for row in loose}


@pytest.mark.parametrize("harness", RUNS)
def test_compressing_any_of_a_logs_files_changes_nothing(tmp_path, harness):
    def outcome(folder, endings):
        team = Team(tmp_path / folder)
        for (name, content), codec in zip(files.items(), cycle(endings)):
            put(team, {name + codec: CODECS[codec][0](content) if codec else content})
        return sorted(repr(replace(row, path="", reason=None)) for row in previewed(team))

    files = {name: data for run in FIXTURES.glob(RUNS[harness]) for name, data in files_of(run).items()}
    plain = outcome("plain", [""])
    assert outcome("all", CODECS) == plain
    assert outcome("odd", ["", ".xz"]) == plain
    assert outcome("even", [".bz2", ""]) == plain


def test_an_inspect_log_named_zip_is_no_archive(team):
    put(team, {"log.zip": (FIXTURES / "inspect/epochs.eval").read_bytes()})
    assert statuses(team) == {"log.zip": "loaded"}


def test_the_later_of_two_dated_members_wins(team):
    put(team, {"runs.zip": zipped({"2025-03-01T0900/r.csv": FLAT, "2025-03-01T1700/r.csv": GOOD})})
    assert team.score()["quiz"]["ds"] == pytest.approx(0.49, abs=0.001)


def test_each_member_has_its_own_scale(team):
    put(team, {"a.zip": zipped({"r.csv": GOOD, "s.csv": b"model,sums\na,20\nb,50\nc,80\n"})})
    assert [row["ds"] for row in team.score().values()] == pytest.approx([0.49, 0.49], abs=0.001)


@pytest.mark.parametrize(
    ("pattern", "archive", "member"),
    [
        ("{model}/{benchmark}.csv", "fern.zip", "quiz.csv"),
        ("{model}/{benchmark}.csv", "all.tar", "fern/quiz.csv"),
        ("{model}/{benchmark}.csv", "fern/quiz.csv.zip", "quiz.csv"),
        ("{model}/{benchmark}", "fern (1).zip", "fern/quiz copy.csv"),
        ("{model}/{benchmark}", "fern/quiz.zip", "results.csv"),
        ("{model}/{benchmark}.zip", "fern/quiz.zip", "results.csv"),
        ("all.zip/{model}/{benchmark}", "all.zip", "fern/quiz.csv"),
    ],
)
def test_from_path_reads_a_members_path(team, pattern, archive, member):
    team.write("bq-assets.toml", f'[[folder]]\npath = "drops"\nfrom_path = "{pattern}"')
    put(team, {archive: PACKERS[archive[-4:]]({member: ITEMS})})
    assert [(row.model, row.benchmark) for row in previewed(team)] == [("fern", "quiz")]


def test_a_section_may_lie_inside_an_archive_or_be_one(team):
    put(team, {"a.zip": zipped({"in/r.csv": ITEMS, "in/debug/r.csv": FLAT, "r.csv": GOOD})})
    (team.root / "far.tar").write_bytes(tarred({"r.csv": ITEMS + b"3,1\n"}))
    sections = {"drops/a.zip/in": "fern", "far.tar": "oak"}
    team.write(
        "bq-assets.toml",
        "".join(
            f'[[folder]]\npath = "{path}"\nmodel = "{model}"\nbenchmark = "sums"\nexclude = ["debug/"]\n'
            for path, model in sections.items()
        ),
    )
    found = {row.path: row.model for row in previewed(team)}
    assert found == {"../far.tar/r.csv": "oak", "a.zip/in/r.csv": "fern", "a.zip/r.csv": "c"}
    assert missing_folders(team.root, team.project.settings) == []


def test_names_links_and_devices_reach_nothing_outside_the_archive(team, tmp_path, unpackings):
    (tmp_path / "outside.csv").write_bytes(FLAT)
    others = [
        entry("same.csv", tarfile.SYMTYPE, "run/r.csv"),
        entry("hard.csv", tarfile.LNKTYPE, "run/r.csv"),
        entry("latest", tarfile.SYMTYPE, "run"),
        entry("out.csv", tarfile.SYMTYPE, str(tmp_path / "outside.csv")),
        entry("pipe.csv", tarfile.FIFOTYPE),
        entry("device.csv", tarfile.CHRTYPE),
    ]
    files = {"run/r.csv": GOOD, "../" * 6 + "up.txt": b"", f"{tmp_path}/abs.txt": b"", "x" * 300: b""}
    put(team, {"a.tar": tarred(files, *others)})
    found = {path.removeprefix("a.tar/"): status for path, status in statuses(team).items()}
    assert sorted(map(found.pop, ["run/r.csv", "same.csv", "hard.csv"])) == [
        "duplicate",
        "duplicate",
        "loaded",
    ]
    assert found == {
        **dict.fromkeys(["latest", "up.txt", f"{tmp_path}/abs.txt"[1:]], "ignored"),
        **dict.fromkeys(["out.csv", "pipe.csv", "device.csv", "x" * 300], "rejected"),
    }
    assert not (tmp_path / "abs.txt").exists()


def test_an_archive_is_unpacked_only_when_it_or_its_settings_change(team, unpackings):
    files, ledger = {"r.csv": GOOD, "bad.json": b"{", "skip/s.csv": FLAT}, Ledger()
    team.write("bq-assets.toml", '[[folder]]\npath = "drops"\nexclude = ["skip"]')
    put(team, {"a.zip": zipped(files), "cut.tar": tarred(files)[:700], "empty.zip": zipped({})})
    assert admit(team, ledger) == ["a.zip/r.csv"]
    assert sorted(unpackings) == ["a.zip", "cut.tar", "empty.zip"]
    put(team, {"other.csv": GOOD.replace(b"quiz", b"sums")})
    assert admit(team, ledger) == ["other.csv"]
    folder_state(team.project)
    assert len(unpackings) == 3
    team.write("bq-assets.toml", "")
    assert admit(team, ledger) == ["a.zip/skip/s.csv"]
    team.write("bq-assets.toml", '[columns]\nitem = "puzzle"')
    assert admit(team, ledger) == []
    assert unpackings.count("a.zip") == 3
    assert paths_meant(ledger, "a.zip", team.root / "drops") == {f"a.zip/{name}" for name in files}


def test_members_come_and_go_and_outlast_a_broken_archive(team, unpackings, monkeypatch):
    sums, ledger = GOOD.replace(b"quiz", b"sums"), Ledger()
    put(team, {"a.zip": zipped({"r.csv": GOOD, "s.csv": sums})})
    admit(team, ledger)
    put(team, {"a.zip": zipped({"r.csv": GOOD, "t.csv": FLAT})[:-30]})
    assert (admit(team, ledger), present(ledger)) == ([], {"a.zip": "rejected"})
    assert len(ledger.counting_versions()) == 2
    put(team, {"a.zip": zipped({"r.csv": GOOD, "t.csv": FLAT})})
    assert admit(team, ledger) == ["a.zip/t.csv"]
    assert present(ledger) == {"a.zip/r.csv": "loaded", "a.zip/t.csv": "loaded"}
    monkeypatch.setattr(limits.ZIP_MEMBERS, "most", 1)
    put(team, {"a.zip": zipped({"r.csv": FLAT, "t.csv": FLAT})})
    assert (admit(team, ledger), present(ledger)) == ([], {"a.zip": "rejected"})


def test_a_full_disk_is_tried_again_and_a_changing_archive_waits(team, monkeypatch):
    def full(path, folder):
        raise OSError(28, "No space left on device")

    put(team, {"a.zip": zipped({"r.csv": GOOD})})
    ledger, listed = Ledger(), team.project.find_drops()
    put(team, {"a.zip": zipped({"r.csv": FLAT})})
    assert (admit(team, ledger, listed), present(ledger)) == ([], {})
    with monkeypatch.context() as patch:
        patch.setattr(archives, "unpack", full)
        assert (admit(team, ledger), present(ledger)) == ([], {"a.zip": "rejected"})
    assert admit(team, ledger) == ["a.zip/r.csv"]


def test_many_archives_are_not_all_kept_unpacked(team, unpackings, monkeypatch):
    monkeypatch.setattr(archives, "KEPT_BYTES", 1)
    put(team, {"a.zip": zipped({"r.csv": GOOD}), "b.zip": zipped({"r.csv": FLAT})})
    assert admit(team, Ledger()) == ["a.zip/r.csv", "b.zip/r.csv"]
    assert unpackings == ["a.zip", "b.zip", "b.zip"]


def test_members_that_are_read_again_for_their_copies_share_one_unpacking(team, unpackings, monkeypatch):
    monkeypatch.setattr("bq_assets.intake.ledger.known_rows.KEPT_ROWS", 0)
    files = {f"{name}.csv": GOOD.replace(b"quiz", name.encode()) for name in ("quiz", "sums", "verse")}
    put(team, {"a.zip": zipped(files)} | {f"b/{name}": data + b"\n" for name, data in files.items()})
    assert admit(team, Ledger()) == [f"a.zip/{name}" for name in files]
    assert unpackings == ["a.zip", "a.zip"]


def test_a_worker_that_cannot_see_the_unpacked_copy_leaves_it_to_the_caller(team, unpackings):
    class Elsewhere:
        def map_surviving(self, task, arguments, names, control, is_small):
            return [task(replace(file, location="/no/such/file"), *rest) for file, *rest in arguments]

    put(team, {"a.zip": zipped({"r.csv": GOOD, "s.csv": FLAT})})
    assert admit(team, Ledger(), workers=Elsewhere()) == ["a.zip/r.csv", "a.zip/s.csv"]
    assert unpackings == ["a.zip"]


def test_an_archive_in_a_bucket_is_fetched_once(team, tmp_path, unpackings, monkeypatch):
    url, ledger = "s3://evals/runs/fern.tar.bz2", Ledger()
    (tmp_path / "fern.tar.bz2").write_bytes(bz2.compress(tarred({"quiz.csv": ITEMS, "x/s.csv": FLAT})))
    section = 'path = "s3://evals/runs"\nfrom_path = "{model}/{benchmark}"\nexclude = ["x"]'
    team.write("bq-assets.toml", f"[[folder]]\n{section}")
    monkeypatch.setattr(
        folders, "scan_bucket", lambda folder: [Found(url, url, "1:a", folder, "fern.tar.bz2")]
    )
    monkeypatch.setattr(archives, "fetched", lambda file: nullcontext(Copy(tmp_path / "fern.tar.bz2")))
    assert [admit(team, ledger), admit(team, ledger)] == [[f"{url}/quiz.csv"], []]
    assert len(unpackings) == 1
