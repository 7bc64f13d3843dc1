"""Lists and writes on the command line, against Hermes's own and against a floor in SQL."""

import json
import shutil
from pathlib import Path

from harness import PEERS, WORK, check, output, profiles, records, steward, timed
from table import aside, faster, ms, row, within

# Each fire's last session: a primary-key range for the first, and the parent index for the rest.
FLOOR = """
WITH RECURSIVE chain(fire, session, reason, depth) AS (
  SELECT e.id, s.id, s.end_reason, 0 FROM ledger.executions e LEFT JOIN sessions s
    ON s.id >= 'cron_' || e.job_id || strftime('_%Y%m%d_%H%M%S', e.claimed_at)
   AND s.id <= 'cron_' || e.job_id || coalesce(strftime('_%Y%m%d_%H%M%S', e.finished_at), '_9')
  UNION ALL SELECT fire, s.id, s.end_reason, depth + 1
    FROM chain JOIN sessions s ON s.parent_session_id = chain.session WHERE reason = 'compression')
SELECT fire, session, max(depth) FROM chain GROUP BY fire;
"""


def lists(large: Path, huge: Path, copy: Path) -> None:
    jobs, listing = steward(large, "jobs", "--json"), [str(PEERS / "hermes"), "cron", "list", "--all"]
    stored = {job["id"] for profile in profiles(large) for job in records(profile)}
    check({job["id"] for job in json.loads(output(jobs))["jobs"]} == stored, "jobs")
    listed = output(listing)
    check(all(job["id"] in listed for job in records(copy)), "hermes cron list")
    ours, theirs = timed([jobs, listing], 21)
    faster("`jobs --json`", ours, "`hermes cron list --all`", theirs, 10)

    def floor(home: Path) -> list[str]:
        opening = ".open 'file:{0}/state.db?immutable=1'\nATTACH 'file:{0}/cron/executions.db?immutable=1' AS ledger;"
        (WORK / "floor.sql").write_text("".join(opening.format(profile) + FLOOR for profile in profiles(home)))
        return ["sqlite3", ":memory:", f".read '{WORK}/floor.sql'"]

    def fires(home: Path) -> list[str]:
        return steward(home, "fires", "--all", "--json")

    for home in (huge, large):
        links = {fire["id"]: fire["session_id"] or "" for fire in json.loads(output(fires(home)))["fires"]}
        check(links == dict(line.split("|")[:2] for line in output(floor(home)).splitlines()), f"links in {home}")
    ours, least, on_huge = timed([fires(large), floor(large), fires(huge)], 7)
    aside("`fires --all --json`", ms(ours), f"`sqlite3` floor {ms(least)}")
    within("the same on `huge`", on_huge, "`large`", ours, 12)


def writes(copy: Path) -> None:
    setup, original = WORK / "setup.json", (copy / "cron/jobs.json").read_bytes()
    declared = json.loads(output(steward(copy, "init")))
    for package in declared["profiles"].values():
        package.pop("inference", None)
    setup.write_text(json.dumps(declared))
    output(steward(copy, "adopt", "--all", "--setup", str(setup), "--yes"))
    counting, starts = WORK / "python-counting", WORK / "starts"
    counting.write_text(f'#!/bin/sh\necho >> "{starts}"\nexec "{PEERS}/python" "$@"\n')
    counting.chmod(0o755)
    plan = steward(copy, "--hermes", str(counting), "plan", str(setup), "--json")
    check([planned["action"] for planned in json.loads(output(plan))["rows"]] == ["stamp"] * 300, "plan")
    starts.write_text("")
    planning, listing = timed([plan, steward(copy, "jobs", "--json")], 21)
    within("`plan` of 300 declared jobs", planning, "`jobs --json`", listing, 3)
    started = len(starts.read_text())
    row("Pythons started by those plans", str(started), "", "", "none", started == 0)

    def reset() -> None:
        (copy / "cron/jobs.json").write_bytes(original)
        shutil.rmtree(WORK / "state/homes", ignore_errors=True)
        output(steward(copy, "provision", "--yes"))

    new = {f"new-{n}": {"schedule": {"kind": "interval", "minutes": 60}, "prompt": f"Task {n}."} for n in range(20)}
    setup.write_text(json.dumps({"schema_version": 1, "jobs": new}))
    script = "from cron.jobs import create_job\nfor n in range(20): create_job(f'Task {n}.', 'every 60m', f'new-{n}')"
    commands = [steward(copy, "apply", str(setup), "--yes"), [str(PEERS / "python"), "-c", script]]
    for command in commands:
        reset()
        output(command)
        check(set(new) <= {job["name"] for job in records(copy)}, "created jobs")
    ours, theirs = timed(commands, 5, reset)
    (copy / "cron/jobs.json").write_bytes(original)
    within("apply 20 new jobs through Hermes", ours, "one Python process", theirs, 2)
