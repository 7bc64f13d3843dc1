//! Stands in for Hermes while the small demo is open: it beats, and fires what is due.

use std::sync::mpsc::{self, RecvTimeoutError};
use std::thread::JoinHandle;
use std::time::Duration;

use serde_json::{Value, json};

use super::diary::{self, LoggedRun};
use super::scribe::{Scribe, SessionRow, Turn, Written, heartbeat};
use super::script::{self, Ending, JobScript};
use super::small::DELIVERY_ERROR;
use crate::door::{edit_jobs, find_record};
use crate::home::{Home, Reader, Store};
use crate::model::{Job, JobRef, Status, Time};

const TICK: Duration = Duration::from_secs(1);
const BEAT: i64 = 60;

/// Stops when dropped.
pub struct Scheduler(Option<(mpsc::Sender<()>, JoinHandle<()>)>);

struct Firing {
    job: JobRef,
    script: JobScript,
    claimed: Time,
    /// One turn is written at each tick, so that the transcript can be watched.
    turns_written: usize,
}

impl Scheduler {
    pub fn start(home: &Home) -> Self {
        let (stop, stopped) = mpsc::channel();
        let mut reader = Reader::new(home);
        let thread = std::thread::spawn(move || {
            let mut firing = Vec::new();
            while stopped.recv_timeout(TICK) == Err(RecvTimeoutError::Timeout) {
                // A tick that fails is tried again; if none succeeds, the interface reports a stalled scheduler.
                let _ = tick(&mut reader, &mut firing, Time::now());
            }
        });
        Self(Some((stop, thread)))
    }
}

impl Drop for Scheduler {
    fn drop(&mut self) {
        if let Some((stop, thread)) = self.0.take() {
            drop(stop);
            let _ = thread.join();
        }
    }
}

fn tick(reader: &mut Reader, firing: &mut Vec<Firing>, now: Time) -> Written {
    reader.poll();
    let is_held = |job: &Job| {
        reader
            .store(&job.profile)
            .is_some_and(|store| crate::query::scheduler::hold(reader, store, now).is_some())
    };
    for job in reader.jobs().filter(|job| {
        job.is_active() && !is_held(job) && job.next_run.is_some_and(|due| due <= now)
    }) {
        if let Some(reference) = job.reference().filter(|reference| {
            reference.id.as_folder().is_some() && firing.iter().all(|run| run.job != *reference)
        }) {
            firing.push(Firing {
                job: reference,
                script: script_for(job)?,
                claimed: now,
                turns_written: 0,
            });
        }
    }
    for mut run in std::mem::take(firing) {
        if reader
            .store(&run.job.profile)
            .map(|store| advance(store, &mut run, now))
            .transpose()?
            == Some(false)
        {
            firing.push(run);
        }
    }
    let due = reader.stores.iter().filter(|store| {
        store
            .vitals()
            .last_tick
            .is_none_or(|last| now.since(last) >= BEAT)
    });
    for store in due {
        heartbeat(&store.dir.dir, now)?;
    }
    Ok(())
}

fn script_for(job: &Job) -> Written<JobScript> {
    let scripted = script::profiles()?
        .into_iter()
        .flat_map(|profile| profile.jobs)
        .find(|script| script.name == job.name);
    let plain = || JobScript {
        command: "date".into(),
        result: "ok".into(),
        answer: "Done. (No model runs in the demo.)".into(),
        ..JobScript::default()
    };
    let prompt = crate::syntax::loose::text(&job.record()["prompt"]).unwrap_or_default();
    let script = if job.no_agent {
        job.scripts.first().cloned()
    } else {
        None
    };
    Ok(JobScript {
        name: job.name.clone(),
        deliver: job.deliver.clone(),
        prompt,
        script,
        ..scripted.unwrap_or_else(plain)
    })
}

fn claimant(run: &Firing) -> String {
    format!("demo:{}", run.claimed.micros())
}

fn is_claimed(store: &Store, run: &Firing) -> bool {
    let job = store.jobs().get(&run.job.id);
    job.is_some_and(|job| job.record()["fire_claim"]["by"] == claimant(run))
}

/// Ends a run whose claim was withdrawn, as Hermes would, though without its minute's delay.
fn stop(store: &Store, scribe: Scribe, run: &Firing, now: Time) -> Written {
    let error = Some("Fire claim ownership lost.");
    let row = SessionRow {
        id: scribe.cron_session_id(&run.job.id, run.claimed),
        source: "cron",
        started: run.claimed,
        ended: Some((now, "cron_complete")),
        tokens: 2_400,
        priced: true,
        ..SessionRow::default()
    };
    scribe.session(&row, run.turns_written)?;
    scribe.fire(&run.job.id, run.claimed, &Status::Failed, Some(now), error)?;
    scribe.commit()?;
    Ok(edit_jobs(&store.dir, store.zone(), |jobs| {
        find_record(jobs, &run.job.id).map(|record| release(store, record, now))
    })?)
}

/// Frees a job for its next run.
fn release(store: &Store, record: &mut Value, now: Time) {
    if record["fire_claim"].is_object() {
        record["fire_claim"] = Value::Null;
    }
    let after = Job::from_record(&store.dir.name, record, store.zone());
    let runs_left = after
        .repeat_limit
        .is_none_or(|limit| after.completed < limit);
    let next = if runs_left {
        after.schedule.runs_after(now, store.zone()).next()
    } else {
        None
    };
    record["next_run_at"] = next.map(|at| at.iso(store.zone())).into();
    if next.is_none() {
        record["enabled"] = false.into();
        record["state"] = "completed".into();
    }
}

/// Takes a run one step on, and says whether it has ended.
fn advance(store: &Store, run: &mut Firing, now: Time) -> Written<bool> {
    let scribe = Scribe::open(&store.dir.dir, store.zone().clone())?;
    let job = &run.script;
    let id = &run.job.id;
    let turns = Turn::exchange(job);
    if run.turns_written > 0 && !is_claimed(store, run) {
        return stop(store, scribe, run, now).map(|()| true);
    }
    if run.turns_written == 0 && job.script.is_none() {
        let claim = json!({"at": now.iso(&scribe.zone), "by": claimant(run)});
        edit_jobs(&store.dir, &scribe.zone, |jobs| {
            find_record(jobs, id).map(|record| record["fire_claim"] = claim)
        })?;
    }
    let is_in_command = run.turns_written > 0 && turns[run.turns_written - 1].command.is_some();
    if is_in_command && now.since(run.claimed) < job.takes {
        return Ok(false);
    }
    run.turns_written += 1;
    let ended = job.script.is_some() || run.turns_written == turns.len();
    if job.script.is_none() {
        let id = scribe.cron_session_id(id, run.claimed);
        let ended = ended.then_some((now, "cron_complete"));
        let row = SessionRow {
            id,
            source: "cron",
            started: run.claimed,
            ended,
            tokens: job.tokens(2_400 * run.turns_written as i64),
            priced: true,
            ..SessionRow::default()
        };
        scribe.session(&row, run.turns_written)?;
        scribe.message(&row.id, now, &turns[run.turns_written - 1])?;
    }
    let error = (ended && job.ending == Ending::Failing).then_some(job.result.as_str());
    let status = if error.is_some() {
        Status::Failed
    } else if ended {
        Status::Completed
    } else {
        Status::Running
    };
    let fire = scribe.fire(id, run.claimed, &status, ended.then_some(now), error)?;
    if ended {
        scribe.output(id, job, now, error)?;
        let logged = LoggedRun {
            id,
            job,
            session: None,
            claimed: run.claimed,
            finished: now,
            error,
            delivery_error: None,
        };
        diary::write(&store.dir.dir, logged.entries())?;
        if job.ending == Ending::Receipt {
            scribe.receipt(&fire, job, now)?;
        }
    }
    scribe.commit()?;
    let close = |record: &mut Value| {
        let undelivered = (job.ending == Ending::Undelivered).then_some(DELIVERY_ERROR);
        scribe.mark(record, now, error, undelivered);
        release(store, record, now);
    };
    if ended {
        edit_jobs(&store.dir, &scribe.zone, |jobs| {
            find_record(jobs, id).map(close)
        })?;
    }
    Ok(ended)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::health::finding::Code;
    use crate::model::time::{Clock, DAY};
    use crate::query::fires;

    #[test]
    fn the_demo_tells_the_same_story_days_later() {
        let dir = tempfile::tempdir().unwrap();
        let start = Time::now();
        super::super::small::write(dir.path(), start).unwrap();
        let home = Home::discover(Some(dir.path()), None, None).unwrap();
        let codes = |now| {
            let findings = crate::health::findings(
                &Reader::new(&home),
                &Clock {
                    now,
                    zone: jiff::tz::TimeZone::UTC,
                },
                &[],
                &Default::default(),
            );
            // The days between were really missed, and the slow chat's turn has really stood still.
            findings
                .iter()
                .filter(|finding| {
                    !matches!(
                        finding.code,
                        Code::FireMissed | Code::FireLate | Code::ChatStuck
                    )
                })
                .map(|finding| finding.code.word())
                .collect::<Vec<_>>()
        };
        let fires = fires::all(&Reader::new(&home), Time::MIN).len();
        let mut reader = Reader::new(&home);
        let mut firing = Vec::new();
        assert_eq!(
            codes(start),
            [
                "delivery-failed",
                "job-failing",
                "cost-spike",
                "obligation-undelivered",
                "chat-pinned"
            ]
        );
        let later = start.plus(3 * DAY).floor(3_600).plus(90);
        for second in 0..6 {
            tick(&mut reader, &mut firing, later.plus(second)).unwrap();
        }
        assert_eq!(
            codes(later.plus(6)),
            [
                "delivery-failed",
                "job-failing",
                "cost-spike",
                "obligation-undelivered",
                "chat-pinned"
            ]
        );
        assert_eq!(
            fires::all(&Reader::new(&home), Time::MIN).len(),
            fires + reader.jobs().filter(|job| job.enabled).count()
        );

        // One job takes minutes, so that there is a run to stop.
        assert_eq!(firing.len(), 1);
        let slow = firing[0].job.clone();
        let store = reader.store(&slow.profile).unwrap();
        edit_jobs(&store.dir, store.zone(), |jobs| {
            find_record(jobs, &slow.id).map(|record| record["fire_claim"] = Value::Null)
        })
        .unwrap();
        for second in 6..8 {
            tick(&mut reader, &mut firing, later.plus(second)).unwrap();
        }
        assert!(firing.is_empty());
        let runs = reader
            .store(&slow.profile)
            .unwrap()
            .executions()
            .of(&slow.id);
        assert!(runs.last().unwrap().lost_its_claim());
    }
}
