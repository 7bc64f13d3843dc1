//! The small demo: two weeks in the life of three profiles, and a little history of our own.

use super::scribe::ending_of;
use std::path::{Path, PathBuf};

use jiff::tz::TimeZone;
use serde_json::{Value, json};

use super::diary;
use super::scribe::{Scribe, SessionRow, Turn, Written, hex};
use super::script::{self, ChatScript, Ending, JobScript, Rewrite};
use crate::engine::{Engine, Request};
use crate::home::{ENV, SUBSCRIPTIONS};
use crate::model::error::Context;
use crate::model::{
    DAY, Error, Field, HOUR, MINUTE, Outage, Patch, Result, Schedule, Status, Time,
};
use crate::plan::live::live_notes;
use crate::plan::{Change, Consent};

/// Enough for a job of every quarter of an hour to reach back before the outage.
const RUNS_KEPT: usize = 160;
pub const DELIVERY_ERROR: &str =
    "403: the bot was removed from the group (target telegram:-100555)";

pub fn write(root: &Path, now: Time) -> Written {
    for profile in script::profiles()? {
        let config = crate::syntax::yaml::parse(&profile.config)?.value;
        let zone = TimeZone::get(config["timezone"].as_str().unwrap_or("UTC"))?;
        let scribe = Scribe::create(root, &profile.name, zone, &profile.config, &profile.persona)?;
        std::fs::write(scribe.dir.join(ENV), &profile.env)?;
        for script in &profile.chats {
            chat(&scribe, script, now)?;
        }
        let mut log = vec![diary::restart(&scribe.dir, diary::outage(now))?];
        let mut jobs = Vec::new();
        for job in &profile.jobs {
            jobs.push((job, history(&scribe, job, &profile.chats, now, &mut log)?));
        }
        diary::write(&scribe.dir, log)?;
        scribe.finish(&jobs, now, false)?;
    }
    let subscription = json!({"github-push": {"description": "Review each push", "events": ["push"], "secret": "demo-webhook-secret", "deliver": "slack"}});
    Ok(std::fs::write(
        root.join(SUBSCRIPTIONS),
        format!("{subscription:#}"),
    )?)
}

fn session_id(started: Time, seed: &str, digits: usize) -> String {
    let stamp = started.format(&TimeZone::UTC, "%Y%m%d_%H%M%S");
    format!("{stamp}_{}", hex(seed, digits))
}

fn chat(scribe: &Scribe, chat: &ChatScript, now: Time) -> Written {
    let started = now.plus(-chat.hours_ago * HOUR);
    let id = session_id(started, &chat.ask, 8);
    let ended = chat.ended.then_some((started.plus(12 * HOUR), "idle"));
    let rewound = chat.rewound.iter().map(|text| Turn {
        active: false,
        ..Turn::said("user", text)
    });
    let turns: Vec<_> = rewound
        .chain([
            Turn::said("user", &chat.ask),
            Turn::said("assistant", &chat.answer),
        ])
        .collect();
    let row = SessionRow {
        id,
        source: &chat.platform,
        chat: Some(chat),
        started,
        ended,
        tokens: 3_100,
        priced: true,
        ..SessionRow::default()
    };
    scribe.conversation(&row, &turns)?;
    scribe.reply(chat, started.plus(4))?;
    if chat.ended {
        Ok(())
    } else {
        scribe.bind(chat, &row.id, started)
    }
}

fn rewriting(scribe: &Scribe, id: &str, job: &JobScript, rewrite: &Rewrite, now: Time) -> Written {
    let started = rewrite.at(now);
    let command = format!("hermes cron edit {id} --prompt '{}'", job.prompt);
    let result =
        json!({"output": format!("Updated job: {id}\n  Name: {}", job.name), "exit_code": 0})
            .to_string();
    let turns = [
        Turn::said("user", &rewrite.ask),
        Turn {
            command: Some(&command),
            ..Turn::said("assistant", "")
        },
        Turn::said("tool", &result),
        Turn::said("assistant", &rewrite.answer),
    ];
    let row = SessionRow {
        id: session_id(started, &rewrite.ask, 6),
        source: "cli",
        started,
        ended: Some((started.plus(MINUTE), "cli_close")),
        tokens: 4_200,
        priced: true,
        ..SessionRow::default()
    };
    scribe.conversation(&row, &turns)
}

/// When a job fired in the fifteen days before `until`. After the outage it is caught up once, as Hermes does it.
fn run_times(schedule: &Schedule, zone: &TimeZone, until: Time, outage: Outage) -> Vec<Time> {
    let mut runs = Vec::new();
    let mut last = until.floor(MINUTE).plus(-15 * DAY - 4 * MINUTE);
    while let Some(due) = schedule
        .runs_after(last, zone)
        .next()
        .filter(|due| *due < until)
    {
        last = match outage.until {
            Some(until) if outage.covers(due) => until,
            _ => due,
        };
        runs.push(last);
    }
    runs
}

/// Writes a job's past runs, and returns its record.
fn history(
    scribe: &Scribe,
    job: &JobScript,
    chats: &[ChatScript],
    now: Time,
    log: &mut Vec<diary::Happening>,
) -> Written<Value> {
    let id = hex(&job.name, 12);
    let schedule = Schedule::from_canonical(&job.schedule)?;
    let until = if job.paused {
        now.plus(-9 * DAY)
    } else {
        now.plus(-MINUTE)
    };
    let mut runs = run_times(&schedule, &scribe.zone, until, diary::outage(now));
    if job.script.is_some() {
        runs.drain(..runs.len().saturating_sub(RUNS_KEPT));
    }
    let mut record = scribe.job(&id, job, &schedule, until.plus(-30 * DAY));
    record["context_from"] = job.reads.as_ref().map(|name| json!([hex(name, 12)])).into();
    record["paused_at"] = job.paused.then(|| until.iso(&scribe.zone)).into();
    let after = if matches!(schedule, Schedule::Interval { .. }) {
        runs.last().copied().unwrap_or(now)
    } else {
        now
    };
    record["next_run_at"] = schedule
        .runs_after(after, &scribe.zone)
        .next()
        .map(|at| at.iso(&scribe.zone))
        .into();
    if let Some(rewrite) = &job.rewrite {
        rewriting(scribe, &id, job, rewrite, now)?;
    }
    for (index, at) in runs.iter().enumerate() {
        let job = &job.as_of(*at, index + 1 == runs.len(), now);
        let claimed = at.plus(3);
        let from_end = runs.len() - index;
        let finished = claimed.plus(if job.script.is_some() {
            1 + index as i64 % 3
        } else {
            14 + (index as i64 * 7) % 23
        });
        let abandoned = job.ending == Ending::OnceAbandoned && from_end == 3;
        let error = (job.ending == Ending::Failing && from_end <= 3).then_some(job.result.as_str());
        let undelivered = job.ending == Ending::Undelivered && from_end == 1;
        if job.script.is_none() {
            sessions(scribe, &id, job, claimed, (!abandoned).then_some(finished))?;
        }
        if abandoned {
            let noticed = Some(claimed.plus(HOUR));
            let error = Some("the owning process exited");
            scribe.fire(&id, claimed, &Status::Unknown, noticed, error)?;
            continue;
        }
        let fire = scribe.fire(&id, claimed, &ending_of(error), Some(finished), error)?;
        scribe.output(&id, job, finished, error)?;
        scribe.mark(
            &mut record,
            finished,
            error,
            undelivered.then_some(DELIVERY_ERROR),
        );
        let session = job
            .script
            .is_none()
            .then(|| scribe.cron_session_id(&id, claimed));
        let delivery_error = undelivered.then_some(DELIVERY_ERROR);
        let run = diary::LoggedRun {
            id: &id,
            job,
            session,
            claimed,
            finished,
            error,
            delivery_error,
        };
        log.extend(run.entries());
        if job.ending == Ending::Receipt {
            scribe.receipt(&fire, job, finished)?;
        }
        for chat in chats
            .iter()
            .filter(|chat| undelivered && !chat.ended && job.deliver.ends_with(&chat.chat))
        {
            scribe.reply(chat, claimed.plus(3))?;
        }
    }
    Ok(record)
}

fn sessions(
    scribe: &Scribe,
    id: &str,
    job: &JobScript,
    claimed: Time,
    finished: Option<Time>,
) -> Written {
    let links = if job.ending == Ending::Compressed {
        3
    } else {
        1
    };
    let mut row = SessionRow {
        id: scribe.cron_session_id(id, claimed),
        source: "cron",
        started: claimed.plus(1),
        priced: job.ending != Ending::OnceAbandoned,
        ..SessionRow::default()
    };
    for link in 1..=links {
        let mut turns = Vec::from(Turn::exchange(job));
        if link > 1 {
            turns[0].text =
                "[Summary of the conversation so far: the earlier shards held nothing unusual.]";
        }
        turns.truncate(if link < links || finished.is_none() {
            3
        } else {
            4
        });
        let next = row.started.plus(4);
        row.tokens = job.tokens(9_000 * links + claimed.since(Time::default()) / DAY % 7 * 200);
        row.ended = if link < links {
            Some((next, "compression"))
        } else {
            finished.map(|at| (at, "cron_complete"))
        };
        // It hands half of its second stretch to a delegate.
        if link == 2 {
            row.tokens /= 2;
        }
        scribe.conversation(&row, &turns)?;
        if link == 2 {
            scribe.delegate(&row, &session_id(next, &row.id, 4))?;
        }
        row = SessionRow {
            id: session_id(next, &row.id, 6),
            parent: Some(row.id.clone()),
            started: next,
            ..row
        };
    }
    Ok(())
}

/// Gives Plan, History and Trash something to show, through the real pipeline. Returns the setup's path.
pub fn rehearse(engine: &Engine, folder: &Path) -> Result<PathBuf> {
    let path = folder.join("setup.yaml");
    std::fs::write(&path, include_str!("../../assets/demo/setup.yaml")).cannot("write", &path)?;
    let reader = engine.reader();
    let job = |name: &str| {
        reader.find_job(name).and_then(|job| {
            job.reference()
                .ok_or_else(|| Error::failed("a demo job has no id"))
        })
    };
    let adopt = |key: &str| Change::Adopt {
        profile: crate::model::ids::ProfileName::root(),
        key: key.into(),
        id: None,
    };
    let patch = Patch::from([(
        Field::Prompt,
        "Check the order queue. Say nothing unless it is over 250.".into(),
    )]);
    let reindex = job("reindex")?;
    let notes = reader
        .store(&reindex.profile)
        .map(|store| live_notes(store, &reindex.id))
        .transpose()?;
    let wipe = notes
        .iter()
        .flatten()
        .map(|note| crate::plan::notepad::deleting(&reindex, note));
    for changes in [
        wipe.collect(),
        ["disk-watch", "log-audit", "queue-watch"]
            .map(adopt)
            .to_vec(),
        vec![Change::Delete {
            job: job("old-price-check")?,
        }],
        vec![Change::edit(job("queue-watch")?, Patch::new(), patch, None)],
    ] {
        let request = Request::of(changes);
        let plan = engine.plan(&engine.reader(), &request)?;
        let confirmed = plan.confirm(Consent::Hash {
            hash: &plan.hash,
            reviewed: true,
        });
        confirmed
            .map(|confirmed| engine.apply(&confirmed, &request, &|_| {}, &Default::default()))
            .transpose()?;
    }
    Ok(path)
}
