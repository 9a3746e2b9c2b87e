import os

from bq_assets.defs.local import server_log


def test_the_log_keeps_its_newest_lines_in_two_files(tmp_path, monkeypatch):
    monkeypatch.setattr(server_log, "LOG_BYTES", 1000)
    with server_log.rotating_log(tmp_path / "dagster.log") as output:
        os.write(output, b"".join(b"%d is 100%% \xff\n" % number for number in range(500)))
    newer, older = sorted(tmp_path.iterdir())
    lines = (older.read_text("utf-8") + newer.read_text("utf-8")).splitlines()
    assert 50 < len(lines) < 150
    assert lines == [f"{number} is 100% \ufffd" for number in range(500 - len(lines), 500)]
