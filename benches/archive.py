"""What the archive costs: its size, a pass that adds nothing, `changes`, and a year of it at the first screen."""

import shutil
import sqlite3
from contextlib import closing
from datetime import datetime
from functools import partial
from pathlib import Path

from harness import NOW, WORK, answer, check, records, steward, timed
from screens import first_screen, in_turn, opening
from table import aside, ms, row, within

DAY = 86_400_000_000
YEAR_AGO = int(datetime.fromisoformat(NOW).timestamp()) * 1_000_000 - 365 * DAY
# The schema is in src/ledger/archive/database.rs, and its times are microseconds.
EARLIER_FIRES = """
INSERT INTO fires SELECT job, claimed - :shift, substr(key, 1, 24) || printf('%08x', :lap), is_rebuilt, utc_offset,
  due - :shift, finished - :shift, status, verdict, error, delivery_error, model, tokens, cost, is_estimated, unpriced,
  cached_tokens, by_model
FROM fires WHERE job = :job AND claimed >= :first AND claimed - :shift >= :horizon
"""
# Versions are read in the order of their ids, so the earlier ones get negative ids.
EARLIER_VERSIONS = """
INSERT INTO versions SELECT id - :lap * 10000000, profile, kind, job, key, at - :shift - 60000000, at - :shift,
  json_set(body, :path, json_extract(body, :path) || ' ' || :lap)
FROM versions WHERE id > 0 AND kind = :kind AND body LIKE '[%'
"""
CLEARED_FINDINGS = """
INSERT INTO findings SELECT substr(key, -10), profile, 'job-failing: ' || error, claimed, finished + 60000000
FROM fires JOIN jobs ON jobs.id = fires.job WHERE status = 'failed'
"""


def database(state: Path) -> Path:
    [path] = state.glob("homes/*/archive.db")
    return path


def fill_a_year(path: Path) -> int:
    """Repeats each job's fires at their own pace, with a finding for each failure, a new prompt each month, and as
    many versions of each note as are kept. Returns the number of fires."""
    with closing(sqlite3.connect(path)) as db, db:
        spans = "SELECT job, min(claimed), max(claimed), count(*) FROM fires GROUP BY job HAVING count(*) > 1"
        for job, first, last, count in db.execute(spans).fetchall():
            length = (last - first) * count // (count - 1)
            for lap in range((last - YEAR_AGO) // length, 0, -1):
                shifted = {"job": job, "first": first, "lap": lap, "shift": lap * length, "horizon": YEAR_AGO}
                db.execute(EARLIER_FIRES, shifted)
        for kind, text, laps, gap in (("job", "$[1].prompt", 12, 30 * DAY), ("note", "$[1]", 19, DAY)):
            for lap in range(1, laps + 1):
                db.execute(EARLIER_VERSIONS, {"kind": kind, "path": text, "lap": lap, "shift": lap * gap})
        db.execute(CLEARED_FINDINGS)
        return int(db.execute("SELECT count(*) FROM fires").fetchone()[0])


def archive(large: Path) -> None:
    fresh, year, absent = (WORK / "state" / name for name in ("fresh", "year", "absent"))
    one_pass = steward(large, "record", "--once", state=fresh)
    fires = answer(one_pass)["passes"][0]["new_fires"]
    check(fires == answer(steward(large, "fires", "--limit", "1"))["total"], "the recorded fires")
    each = database(fresh).stat().st_size / fires
    row("the archive's whole file, for each fire", f"{each:.0f} B", "", "", "under 500 B", each < 500)

    [again] = answer(one_pass)["passes"]
    check(again["new_fires"] + again["new_versions"] == 0, "a pass with nothing new")
    passing, checking = timed([one_pass, steward(large, "check", state=fresh)], 21)
    within("`record --once` with nothing new", passing, "`check`", checking, 1.5)

    job = records(large)[0]["id"]
    changes = steward(large, "changes", job, state=fresh)
    check(any(change["kind"] == "created" for change in answer(changes)["changes"]), "a job's changes")
    blaming, listing = timed([changes, steward(large, "jobs", state=fresh)], 21)
    within("`changes JOB`", blaming, "`jobs`", listing, 3)

    shutil.copytree(fresh, year)
    kept = fill_a_year(database(year))
    oldest = answer(steward(large, "fires", job, "--all", state=year))["fires"][-1]["claimed_at"]
    check((datetime.fromisoformat(NOW) - datetime.fromisoformat(oldest)).days >= 360, "a year of fires")
    # Read-only, so that the archive that is absent stays so.
    commands = [steward(large, "--read-only", state=state) for state in (year, absent)]
    with_year, without = in_turn(first_screen, commands, 11)
    aside(f"first screen with a year of archive, {kept:,} fires", ms(with_year), f"no archive {ms(without)}")
    with_year, without = in_turn(partial(opening, key="2"), commands, 3)
    aside("the same: opening Fires", ms(with_year), f"no archive {ms(without)}")
    shutil.rmtree(year)
