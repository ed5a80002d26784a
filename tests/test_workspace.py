import contextlib
import os
import sqlite3
from concurrent.futures import ThreadPoolExecutor

import pytest

from tests.support.cli import Cli
from tests.support.programs import GZIP, SQLITE


def database(rea):
    return contextlib.closing(sqlite3.connect(rea.home / "workspace.sqlite", isolation_level=None))


def test_it_is_private_and_has_a_format_version(rea):
    rea.text("analyze", GZIP)
    assert all(path.stat().st_mode & 0o077 == 0 for path in [rea.home, *rea.home.rglob("*")])
    with database(rea) as connection:
        assert connection.execute("PRAGMA user_version").fetchone() == (1,)


def test_many_processes_can_start_on_one_new_workspace(rea, notes):
    with ThreadPoolExecutor(12) as pool:
        ids = list(pool.map(lambda n: rea.json("search", notes.named, "--pattern", n)["evidence_id"], range(24)))
    with database(rea) as connection:
        assert sorted(row[0] for row in connection.execute("SELECT id FROM evidence")) == sorted(ids)


def test_a_later_format_is_refused_untouched(rea):
    rea.text("analyze", GZIP)
    with database(rea) as connection:
        connection.execute("PRAGMA user_version = 99")
    before = (rea.home / "workspace.sqlite").read_bytes()
    error = rea.error("analyze", GZIP)
    assert error["code"] == "workspace_unavailable"
    assert "99" in error["message"]
    assert (rea.home / "workspace.sqlite").read_bytes() == before


def test_damage_is_reported_and_nothing_is_overwritten(rea):
    evidence_id = rea.json("analyze", GZIP)["evidence_id"]
    with database(rea) as connection:
        [record] = connection.execute("SELECT record FROM evidence").fetchone()
        connection.execute("UPDATE evidence SET record = ?", [record[:-1] + bytes([record[-1] ^ 1])])
    assert rea.error("inspect-analysis-view", evidence_id)["code"] == "evidence_integrity_mismatch"
    assert rea.json("analyze", GZIP)["evidence_id"] == evidence_id
    assert rea.json("inspect-analysis-view", evidence_id)["data"]["format"] == "elf"
    (rea.home / "workspace.sqlite").write_text("not a database, and long enough to have had a header" * 9)
    assert rea.error("analyze", GZIP)["code"] == "workspace_unavailable"
    assert (rea.home / "workspace.sqlite").read_text().startswith("not a database")


def test_a_home_that_cannot_be_made_is_named(tmp_path):
    (tmp_path / "file").touch()
    error = Cli(tmp_path / "file/home").error("analyze", GZIP)
    assert error["code"] == "workspace_unavailable"
    assert str(tmp_path / "file") in error["message"]


@pytest.mark.parametrize(
    "damage",
    [
        lambda content: b"",
        lambda content: content[: len(content) // 2],
        lambda content: content.replace(b"GZIP", b"GZAP"),
    ],
)
def test_the_cache_is_disposable(rea, damage):
    first = rea.json("function", GZIP, "main")
    for entry in (rea.home / "cache").iterdir():
        entry.write_bytes(damage(entry.read_bytes()))
    assert rea.json("function", GZIP, "main") == first
    assert rea.data("search", GZIP, "--pattern", "^GZIP$", "--regex")["items"][0]["kind"] == "string"


def test_a_large_index_is_checked_again_after_a_write(rea):
    rea.json("search", SQLITE, "--pattern", "database is locked")
    index = max((rea.home / "cache").iterdir(), key=lambda entry: entry.stat().st_size)
    assert index.stat().st_size > 1 << 20
    index.write_bytes(index.read_bytes().replace(b"out of memory", b"out of MEMORY"))
    values = [row.get("value") for row in rea.data("search", SQLITE, "--pattern", "out of memory")["items"]]
    assert ("out of memory" in values, "out of MEMORY" in values) == (True, False)


def test_a_repeated_question_starts_no_worker_and_a_new_one_reuses_the_index(rea, serve):
    first = rea.json("analyze", GZIP)
    index = max((rea.home / "cache").iterdir(), key=lambda entry: entry.stat().st_size)
    inode = index.stat().st_ino
    server = serve("--structured")
    assert server.reply("binary_overview", target=GZIP) == first
    assert server.workers() == []
    server.reply("search", target=GZIP)
    assert index.stat().st_ino == inode


def test_the_cache_is_bounded_and_evidence_outlives_it(tmp_path, notes):
    rea = Cli(tmp_path / "home", REA_MAX_CACHE_BYTES=str(40_000))
    ids = [rea.json("search", notes.named, "--pattern", number)["evidence_id"] for number in range(15)]
    assert 0 < len(os.listdir(rea.home / "cache")) * 4096 <= 40_000
    assert rea.json("inspect-analysis-view", ids[0])["data"]


def test_a_file_rewritten_with_its_size_and_time_kept_is_read_again(rea, notes, tmp_path):
    target = tmp_path / "target"
    for word in (b"first", b"later"):
        target.write_bytes(notes.stripped.read_bytes().replace(b"nobody sees", b"word: " + word))
        os.utime(target, (1e9, 1e9))
        assert word.decode() in rea.text("search", target, "--pattern", "word: ")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_providers_are_chosen_in_order_with_no_fallback(rea, encoding):
    rea.home.mkdir()
    (rea.home / "config.toml").write_bytes('# für später\r\ndefault_provider = "absent"\r\n'.encode(encoding))
    error = rea.error("analyze", GZIP)
    assert (error["code"], error["details"]["candidate_ids"]) == ("provider_unavailable", ["builtin"])
    assert Cli(rea.home, REA_ANALYSIS_PROVIDER="builtin").json("analyze", GZIP)["provider"]["id"] == "builtin"
    elsewhere = Cli(rea.home, REA_ANALYSIS_PROVIDER="missing")
    assert "REA_ANALYSIS_PROVIDER" in elsewhere.error("analyze", GZIP)["message"]
    assert elsewhere.json("analyze", GZIP, "--provider", "builtin")["provider"]["id"] == "builtin"


def test_a_wrong_setting_is_named(rea):
    assert "REA_MAX_MEMORY_BYTES" in Cli(rea.home, REA_MAX_MEMORY_BYTES="lots").error("analyze", GZIP)["message"]
    rea.home.mkdir()
    (rea.home / "config.toml").write_text("\ndefault_provider = builtin\n")
    assert "config.toml line 2" in rea.error("analyze", GZIP)["message"]
    (rea.home / "config.toml").write_text('default-provider = "builtin"')
    assert "default-provider" in rea.error("analyze", GZIP)["message"]
