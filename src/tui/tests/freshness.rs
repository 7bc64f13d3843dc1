//! A reader that stays open, as the interface's does, answers as a new one would.

use std::time::Duration;

use serde_json::{Value, json};

use super::Operator;
use crate::demo::Size;
use crate::engine::Engine;
use crate::engine::record::Recording;
use crate::home::{EXECUTIONS, JOBS, Reader};
use crate::ledger::archive::Retention;
use crate::model::{JobRef, Time};
use crate::query::fires;

/// As another process would, with a reader of its own.
fn record(engine: &Engine) {
    let recording = Recording {
        retention: Retention::Unchanged,
        patience: Duration::ZERO,
        most_jobs: usize::MAX,
        alerts: None,
    };
    let pass = engine.record(&mut engine.reader(), &recording, &mut |_| {});
    pass.unwrap();
}

fn busiest_job(reader: &Reader) -> JobRef {
    let root = reader.root();
    let runs = |job: &JobRef| root.executions().of(&job.id).len();
    let jobs = root.jobs().jobs.iter().filter_map(|job| job.reference());
    jobs.max_by_key(runs).unwrap()
}

#[test]
fn it_learns_of_a_new_schedule_once_that_is_recorded() {
    let operator = Operator::demo(Size::Usual);
    let engine = &operator.tasks.engine;
    record(engine);
    let mut reader = engine.reader();
    let job = busiest_job(&reader);

    let file = engine.home.root.join(JOBS);
    let mut stored: Value = serde_json::from_slice(&std::fs::read(&file).unwrap()).unwrap();
    let position = reader.job(&job).unwrap().position;
    stored["jobs"][position]["schedule"] = json!({"kind": "interval", "minutes": 977});
    std::fs::write(&file, stored.to_string()).unwrap();
    reader.poll();
    assert!(!reader.was_rescheduled(reader.root(), &job.id));

    record(engine);
    assert!(!reader.poll().any, "only the archive has changed");
    assert!(reader.was_rescheduled(reader.root(), &job.id));
}

#[test]
fn it_reaches_further_back_in_the_archive_after_a_question_about_the_latest_fires() {
    let operator = Operator::demo(Size::Usual);
    let engine = &operator.tasks.engine;
    record(engine);
    let job = busiest_job(&engine.reader());
    let ids = |reader: &Reader| -> Vec<_> {
        let fires = fires::of_job(reader, &job, Time::MIN).into_iter();
        fires
            .map(|fire| fire.run.map(|run| run.id.clone()))
            .collect()
    };
    let before_pruning = ids(&engine.reader());
    assert!(before_pruning.len() > 10);

    let runs = rusqlite::Connection::open(engine.home.root.join(EXECUTIONS)).unwrap();
    let prune = "DELETE FROM executions WHERE id IN \
                 (SELECT id FROM executions WHERE job_id = ? ORDER BY claimed_at LIMIT 10)";
    assert_eq!(runs.execute(prune, [&*job.id]), Ok(10));
    drop(runs);

    let reader = engine.reader();
    assert_eq!(fires::latest(&reader, &job, 1).len(), 1);
    assert_eq!(ids(&reader), before_pruning);
}
