use super::*;
use crate::plan::row::Outcome;
use serde_json::{from_value, json};

fn ledger() -> (tempfile::TempDir, Ledger) {
    let state = tempfile::tempdir().unwrap();
    let ledger = Ledger::new(state.path(), Path::new("/home"));
    (state, ledger)
}

fn note(value: &str) -> Change {
    let job = json!({"profile": "default", "id": "a"});
    from_value(json!({"do": "note", "job": job, "key": "k", "value": value})).unwrap()
}

#[test]
fn reading_creates_nothing() {
    let (state, ledger) = ledger();
    assert!(ledger.state().unwrap().staged.is_empty());
    assert_eq!(state.path().read_dir().unwrap().count(), 0);
}

#[test]
fn staging_again_replaces_a_change_and_a_secret_stays_out_of_the_database() {
    let (_state, ledger) = ledger();
    let secret = "password=CANARY-4f9d2c7e1b";
    let redactor = Redactor::default();
    let writer = ledger.writer(&redactor).unwrap();
    writer.restage(&[], &[note("first"), note(secret)]).unwrap();
    assert_eq!(ledger.state().unwrap().staged, [note(secret)]);
    let stored = std::fs::read(ledger.path()).unwrap();
    assert!(!String::from_utf8_lossy(&stored).contains("CANARY"));
}

#[test]
fn a_commit_closes_its_intent_and_only_an_applied_row_makes_a_generation() {
    let (_state, ledger) = ledger();
    let redactor = Redactor::default();
    // It has the fields of an intent, of a journal's row and of an apply.
    let mut stored = json!({
        "began": crate::model::time::Time::now(), "profile": "default", "key": "a", "action": "trigger",
        "write": {"write": "trigger", "id": "a"}, "base": [], "diffs": [], "known_ids": [],
        "detail": "", "by": "", "door": "", "hash": "",
    });
    stored["at"] = stored["began"].clone();
    for outcome in [Outcome::Applied, Outcome::Refused, Outcome::Applied] {
        stored["outcome"] = json!(outcome);
        let mut writer = ledger.writer(&redactor).unwrap();
        let intent = from_value(stored.clone()).unwrap();
        let id = writer.intend(&intent, None).unwrap();
        assert_eq!(ledger.state().unwrap().intents[0].id, id);
        let commit = Commit {
            entry: from_value(stored.clone()).unwrap(),
            base: Vec::new(),
            close_intents: vec![id],
            unstage: None,
            untrash: None,
        };
        let header = from_value(stored.clone()).unwrap();
        writer.commit(&header, &[&commit]).unwrap();
        assert!(ledger.state().unwrap().intents.is_empty());
    }
    let history = ledger.history(9).unwrap();
    let generations: Vec<_> = history.iter().map(|apply| apply.generation).collect();
    assert_eq!(generations, [Some(2), None, Some(1)]);
}

#[test]
fn a_newer_or_emptied_ledger_is_refused_and_left_alone() {
    for (version, why) in [(2, "newer Steward"), (0, "it is empty")] {
        let (_state, ledger) = ledger();
        let redactor = Redactor::default();
        ledger.writer(&redactor).unwrap();
        let db = Connection::open(ledger.path()).unwrap();
        db.pragma_update(None, "user_version", version).unwrap();
        let before = std::fs::read(ledger.path()).unwrap();
        for refusal in [ledger.state().err(), ledger.writer(&redactor).err()] {
            assert!(refusal.unwrap().message.contains(why));
        }
        assert_eq!(std::fs::read(ledger.path()).unwrap(), before);
    }
}

#[test]
fn the_lock_names_its_holder_and_ends_with_it() {
    let (_state, ledger) = ledger();
    let held = ledger.lock().unwrap();
    let refusal = ledger.lock().err().unwrap().message;
    assert!(refusal.contains(&format!("pid {}", std::process::id())));
    drop(held);
    assert!(ledger.lock().is_ok());
}
