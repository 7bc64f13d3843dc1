//! Hermes writes after Steward's recheck, and neither door writes over it.

use super::rival::{Move, Remains, Rival, THEIRS, interrupted, start};
use crate::support::{Ran, eventually, hermes};
use crate::writing::bench::{A, APPLY, Bench, each_door, hourly, record, rows, text};
use serde_json::json;

/// The door's own Hermes, or 0.19.0 beside the file door.
fn rival_of(bench: &Bench) -> Option<Rival> {
    let python = bench.python.clone().or_else(hermes::released)?;
    Some(Rival::start(bench, &python))
}

/// An intent is recorded after the recheck, and is open until the write has been read back.
fn wait_for_intent(bench: &Bench) {
    eventually("an open intent", || {
        let ledger = rusqlite::Connection::open(bench.ledger().join("ledger.db")).ok()?;
        ledger
            .query_row("SELECT 1 FROM intents", [], |_| Ok(()))
            .ok()
    });
}

#[track_caller]
fn assert_conflict(ran: Ran) {
    let report = ran.exits(1).json();
    let row = &rows(&report)[0];
    assert_eq!(row["outcome"], "not-applied", "{row:#}");
    assert!(text(&row["reason"]).starts_with("conflict"), "{row:#}");
}

#[test]
fn a_prompt_that_changes_while_an_edit_waits_for_the_lock_stays() {
    each_door(|bench| {
        let bench = bench.owning(json!({"jobs": {"a": hourly("Say hello.")}}));
        let Some(mut rival) = rival_of(&bench) else {
            return;
        };
        let id = text(&bench.job("a")["id"]).to_owned();
        bench.declare(json!({"jobs": {"a": hourly("Ours.")}}));
        for command in [APPLY, &["job", "edit", "a", "--prompt", "Ours."]] {
            bench.tamper("a", json!({"prompt": "Say hello."}));
            rival.locks();
            let steward = start(&mut bench.consenting(command));
            wait_for_intent(&bench);
            rival.makes(Move::Prompt, &id);
            rival.unlocks();
            assert_conflict(steward.wait_with_output().unwrap().into());
            assert_eq!(bench.job("a")["prompt"], THEIRS);
        }
    });
}

#[test]
fn a_delete_is_refused_when_hermes_saves_something_that_trash_lacks() {
    each_door(|bench| {
        let Some(mut rival) = rival_of(&bench) else {
            return;
        };
        let rival_has_notepad = rival.has("cron.notepad");
        let all = [Move::Prompt, Move::Output, Move::Note];
        for (number, moves) in all.chunks(1).chain([&all[..]]).enumerate() {
            if moves == [Move::Note] && !bench.has_notepad() {
                continue;
            }
            let id = format!("abc{number:09}");
            bench.put_jobs(&[record(&id, "a")]);
            let delete = bench.consenting(&["job", "delete", "a"]);
            assert_conflict(interrupted(delete, "intended", || {
                for its_move in moves {
                    match its_move {
                        Move::Note if !rival_has_notepad => bench.put_note(&id, "cursor", THEIRS),
                        _ => assert!(rival.makes(*its_move, &id)),
                    }
                }
            }));
            let kept = Remains::in_home(&bench, &id);
            assert!(moves.iter().all(|it| kept.show(*it)), "{moves:?}: {kept:?}");
        }
    });
}

#[test]
fn what_is_written_in_the_middle_of_a_delete_stays_in_the_home() {
    let bench = Bench::files().seeded();
    let output = format!("cron/output/{A}/2026-01-01_00-00-00.md");
    bench.write(&output, "Earlier");
    bench.put_note(A, "cursor", "Earlier");
    interrupted(
        bench.consenting(&["job", "delete", "a"]),
        "mid-delete",
        || {
            bench.write(&output, THEIRS);
            bench.put_note(A, "cursor", THEIRS);
        },
    )
    .exits(0)
    .says("1 output and 1 note of it stay in the home");
    let kept = Remains::in_home(&bench, A);
    assert!(kept.show(Move::Output) && kept.show(Move::Note), "{kept:?}");
}

#[test]
fn a_note_that_changes_after_the_recheck_stays() {
    each_door(|bench| {
        if !bench.has_notepad() {
            return;
        }
        let bench = bench.seeded();
        for action in [&["set", "cursor", "Ours."][..], &["delete", "cursor"]] {
            bench.put_note(A, "cursor", "Earlier.");
            let command = bench.consenting(&[&["notepad", "a"], action].concat());
            assert_conflict(interrupted(command, "intended", || {
                bench.put_note(A, "cursor", THEIRS);
            }));
            assert_eq!(bench.notes(A)["cursor"], THEIRS);
        }
    });
}
