"""Inspect's .eval files: zip archives of JSON, whose members may be Zstandard."""

import io
import json
import struct
import zipfile
import zlib
from typing import Any, BinaryIO

from bq_assets.config import limits
from bq_assets.readers.formats.archives import ZIP_ERRORS, ZIP_METHODS, open_zip
from bq_assets.readers.formats.bounds import within
from bq_assets.readers.formats.cells import unreadable
from bq_assets.readers.harnesses.candidate import BLOCK_BYTES, COPY_AGAIN, Candidate
from bq_assets.readers.harnesses.json_lines import parse_json
from bq_assets.readers.rows import JsonObject

ZSTANDARD = 93
# Of a member's local header: the lengths of its name and of its extra field.
LOCAL_HEADER = struct.Struct("<26xHH")
# Transcripts are most of a log's size, and are dropped sample by sample.
KEPT = ("id", "epoch", "input", "choices", "target", "scores", "error", "invalidation", "metadata")


def read_archive(candidate: Candidate) -> JsonObject | None:
    """Return the log as its JSON form would hold it, or None if the zip is no Inspect log."""
    import zstandard

    is_named_so = candidate.suffix == ".eval"
    candidate.check_size()
    with candidate.open() as opened:
        stream = opened if opened.seekable() else io.BytesIO(candidate.content)
        try:
            archive = open_zip(stream, limits.RUN_SAMPLES if is_named_so else limits.ZIP_MEMBERS)
            # A retry writes a member again, and the last copy counts.
            members = {member.filename: member for member in archive.infolist()}
            is_log = "_journal/start.json" in members or {"header.json", "summaries.json"} <= members.keys()
            if not is_log and not (is_named_so and "header.json" in members):
                return None
            is_named_so = True
            if "header.json" not in members:
                return {"status": "started"}
            log: JsonObject = _member(archive, stream, members["header.json"])
            if "reductions.json" in members:
                log["reductions"] = _member(archive, stream, members["reductions.json"])
            # summaries.json would be quicker, but it shortens questions, which then differ from a JSON log's.
            names = [name for name in members if name.startswith("samples/") and name.endswith(".json")]
            log["samples"] = [_without_transcript(_member(archive, stream, members[name])) for name in names]
            return log
        except (*ZIP_ERRORS, zstandard.ZstdError):
            if is_named_so:
                raise unreadable("this Inspect log is cut short or damaged", COPY_AGAIN) from None
            return None


def _without_transcript(sample: JsonObject) -> JsonObject:
    """Return the fields of a sample that are used, and the attachments that its input refers to."""
    asked = json.dumps(sample["input"])
    attachments = {key: text for key, text in (sample.get("attachments") or {}).items() if key in asked}
    return {key: sample.get(key) for key in KEPT} | {"attachments": attachments}


def _member(archive: zipfile.ZipFile, stream: BinaryIO, member: zipfile.ZipInfo) -> Any:
    """Return one member's JSON value. Raises BadZipFile if it is damaged."""
    subject = f"its member {member.filename!r}"
    within(limits.DOCUMENT_BYTES, member.file_size, subject)
    if member.compress_type in ZIP_METHODS:
        with archive.open(member) as part:
            return parse_json(part.read(member.file_size), subject)
    if member.compress_type != ZSTANDARD:
        raise zipfile.BadZipFile(member.filename)
    import zstandard

    # zipfile decodes Zstandard only from Python 3.14.
    stream.seek(member.header_offset)
    stream.seek(sum(LOCAL_HEADER.unpack(stream.read(LOCAL_HEADER.size))), io.SEEK_CUR)
    at_once = min(member.compress_size + 1, BLOCK_BYTES)
    reader = zstandard.ZstdDecompressor().stream_reader(
        stream, at_once, read_across_frames=True, closefd=False
    )
    # By blocks, since a damaged size would else be allocated at once.
    sizes = (min(BLOCK_BYTES, member.file_size - done) for done in range(0, member.file_size, BLOCK_BYTES))
    content = b"".join(map(reader.read, sizes))
    if zlib.crc32(content) != member.CRC:
        raise zipfile.BadZipFile(member.filename)
    return parse_json(content, subject)
