use super::*;
use crate::engine::Options;
use crate::home::Home;
use crate::model::ids::{JobRef, ProfileName};
use crate::plan::Consent;
use crate::plan::row::Action;
use std::path::Path;

fn open(scratch: &Path) -> Engine {
    let options = Options {
        door: Some(DoorKind::Files),
        state_dir: Some(scratch.join("state")),
        ..Options::default()
    };
    Engine::new(
        Home::discover(Some(&scratch.join("home")), None, None).unwrap(),
        options,
    )
    .unwrap()
}

fn job(id: &str) -> JobRef {
    JobRef::new(&ProfileName::root(), &id.into())
}

/// A home with the jobs `a` and `b`, in which an engine that has since gone staged these changes.
fn staging(changes: &[Change]) -> tempfile::TempDir {
    let scratch = tempfile::tempdir().unwrap();
    let jobs = ["a", "b"].map(|id| serde_json::json!({"id": id, "name": id, "prompt": "p", "schedule": {"kind": "interval", "minutes": 5}}));
    std::fs::create_dir_all(scratch.path().join("home/cron")).unwrap();
    std::fs::write(
        scratch.path().join("home/cron/jobs.json"),
        serde_json::json!({"jobs": jobs}).to_string(),
    )
    .unwrap();
    let engine = open(scratch.path());
    engine.restage(&engine.reader(), &[], changes).unwrap();
    scratch
}

fn actions(engine: &Engine, request: &Request) -> Vec<Action> {
    engine
        .plan(&engine.reader(), request)
        .unwrap()
        .rows
        .iter()
        .map(|row| row.action)
        .collect()
}

fn apply(engine: &Engine, request: &Request, consent: Consent<'_>) -> Report {
    let confirmed = engine
        .plan(&engine.reader(), request)
        .unwrap()
        .confirm(consent)
        .unwrap();
    engine
        .apply(&confirmed, request, &|_| (), &AtomicBool::new(false))
        .unwrap()
}

#[test]
fn staged_rows_outlive_the_process_run_with_deletes_last_and_are_then_unstaged() {
    let note = Change::Note {
        job: job("a"),
        key: "k".into(),
        seen: None,
        value: Some("v".into()),
    };
    let scratch = staging(&[
        Change::Delete { job: job("a") },
        note,
        Change::pause(job("b")),
    ]);
    let engine = open(scratch.path());
    let request = Request {
        staged: true,
        ..Request::default()
    };
    assert_eq!(
        actions(&engine, &request),
        [Action::Pause, Action::NoteSet, Action::Delete]
    );
    assert_eq!(
        apply(&engine, &request, Consent::Typed("delete 1")).count(Outcome::Applied),
        3
    );
    assert_eq!(actions(&engine, &request), []);
}

#[test]
fn two_rows_on_one_target_block_each_other_until_one_is_left_out() {
    let delete = Change::Delete { job: job("a") };
    let scratch = staging(&[Change::pause(job("a")), delete.clone()]);
    let engine = open(scratch.path());
    let both = Request {
        staged: true,
        ..Request::default()
    };
    assert_eq!(actions(&engine, &both), [Action::Refused, Action::Refused]);
    let one = Request {
        left_out: [delete.id()].into(),
        ..both.clone()
    };
    assert_eq!(
        apply(&engine, &one, Consent::Yes).count(Outcome::Applied),
        1
    );
    assert_eq!(actions(&engine, &both), [Action::Delete]);
}

#[test]
fn a_staged_note_that_the_agent_overtook_is_a_conflict_and_keeps_the_operators_text() {
    let note = |value: &str| Change::Note {
        job: job("a"),
        key: "k".into(),
        seen: None,
        value: Some(value.into()),
    };
    let scratch = staging(&[note("mine")]);
    let engine = open(scratch.path());
    let request = Request {
        staged: true,
        ..Request::default()
    };
    apply(&engine, &Request::of(vec![note("theirs")]), Consent::Yes);
    assert_eq!(actions(&engine, &request), [Action::Conflict]);
    assert!(apply(&engine, &request, Consent::Yes).outcomes.is_empty());
    assert_eq!(engine.ledger.state().unwrap().staged, [note("mine")]);
}
