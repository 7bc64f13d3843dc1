//! A mask is never stored, and never hides a change.

use super::masking::expand;
use crate::terminal::pty::{EDITOR, SAVE};
use crate::terminal::stage::{name_file, open};
use crate::writing::bench::{A, APPLY, Bench, hourly, record, with};
use serde_json::json;

const OWN_SECRET: &str = "CANARY-of-this-home";

/// Text with the shape of a credential, which the home does not store as one.
fn key(seed: u64) -> String {
    expand("ghp_{mixed:30}", seed)
}

/// One job, whose prompt and whose note `cursor` both hold this text.
fn holding(text: &str) -> Bench {
    let bench = Bench::files();
    bench.put_jobs(&[with(record(A, "a"), json!({"prompt": text}))]);
    bench.put_note(A, "cursor", text);
    bench.write(".env", format!("BOT_TOKEN={OWN_SECRET}\n"));
    bench
}

#[test]
fn a_masked_value_that_is_sent_back_is_refused() {
    let bench = holding(&format!("page 1 with {}", key(1)));
    let got = bench.run(&["notepad", "a", "get", "cursor"]).exits(0);
    assert_eq!(got.stdout, "page 1 with [masked]\n");
    assert!(got.stderr.contains("masked; --reveal"), "{}", got.stderr);
    let edited = got.stdout.replace("page 1", "page 2");
    std::fs::write(bench.beside("value"), &edited).unwrap();
    bench.declare(json!({"jobs": {"new": hourly(&edited)}}));
    bench.done(&["provision"]);
    for command in [
        &["notepad", "a", "set", "cursor", "--value-file", "value"][..],
        &["notepad", "a", "set", "other", "[masked:1]"],
        &["job", "edit", "a", "--prompt", &edited],
        &["job", "add", "--schedule", "every 1h", "--prompt", &edited],
        APPLY,
    ] {
        let plan = bench.blocked(command).to_string();
        assert!(plan.contains("in place of the hidden text"), "{plan}");
    }
}

#[test]
fn a_mask_that_was_stored_already_does_not_stop_an_edit() {
    let bench = holding("Write [masked] for names.");
    bench.done(&["job", "edit", "a", "--prompt", "Say [masked] for names."]);
    assert_eq!(bench.job("a")["prompt"], "Say [masked] for names.");
}

#[test]
fn get_reveals_a_credential_but_never_a_secret_of_the_home() {
    let get = |text: &str, flags: &[&str]| {
        let words = [&["notepad", "a", "get", "cursor"], flags].concat();
        holding(text).run(&words).exits(0)
    };
    let revealed = get(&key(1), &["--reveal"]);
    assert_eq!([revealed.stdout.trim(), &revealed.stderr], [&key(1), ""]);
    assert_eq!(get("plain", &[]).stderr, "");
    assert!(get(&key(1), &["--json"]).stderr.contains("masked"));
    get(OWN_SECRET, &["--reveal"]).says("masked even with --reveal");
}

#[test]
fn a_change_inside_a_masked_part_is_announced() {
    const WARNING: &str = "a hidden part of";
    let one = key(1);
    let two = key(2);
    let bench = holding(&format!("Use {one} or {two}."));
    for (text, is_hidden) in [
        (format!("Use {one} or {}.", key(3)), true),
        (format!("Use {one} or {OWN_SECRET}."), true),
        (format!("Try {two} or {one}."), true),
        (format!("Try {one} or {two}."), false),
        (format!("Use {two}."), false),
    ] {
        for command in [
            &["job", "edit", "a", "--prompt"][..],
            &["notepad", "a", "set", "cursor"],
        ] {
            let said = bench.run(&[command, &[&text]].concat()).exits(3).said();
            assert_eq!(said.contains(WARNING), is_hidden, "{said}");
            assert!(!said.contains("ghp_"), "{said}");
        }
    }
    let revealed = bench.run(&["job", "edit", "a", "--prompt", &key(3), "--reveal"]);
    revealed.says(&one).says(&key(3));
}

#[test]
fn r_in_the_review_reveals_a_hidden_change() {
    let bench = holding(&key(1));
    let mut terminal = open(&bench);
    terminal
        .press(&format!("ne\x15{}{SAVE}", key(2)))
        .sees("a hidden part of cursor changes");
    assert!(!terminal.text().contains("ghp_"));
    terminal.press("R").sees(&key(1)).sees(&key(2));
    terminal.press("R").loses("ghp_").agrees(1);
    assert_eq!(bench.notes(A)["cursor"], key(2));
}

#[test]
fn editing_a_masked_note_or_prompt_keeps_what_was_not_touched() {
    let text = format!(
        "Use {}\tand {OWN_SECRET},\r\nnot [masked:1] \x1b[5m温",
        key(1)
    );
    let bench = holding(&text);
    let mut terminal = open(&bench);
    for opening in ["e\t\t", "ne"] {
        terminal
            .press(opening)
            .sees("Each [masked:N] stands for hidden text")
            .press(&format!(" today{SAVE}"))
            .agrees(1);
    }
    assert_eq!(bench.job("a")["prompt"], format!("{text} today"));
    assert_eq!(bench.notes(A)["cursor"], format!("{text} today"));
    assert!(!terminal.bytes().contains("\x1b[5m") && !terminal.bytes().contains("ghp_"));
}

#[test]
fn an_outside_editor_gets_masks_which_it_can_move_and_delete() {
    let mut bench = holding(&format!("{} {OWN_SECRET} {}", key(1), key(2)));
    let script = "cp \"$1\" given; echo '[masked:2] before [masked:1]' > \"$1\"";
    name_file(&mut bench.sandbox, "EDITOR", "sh ", script);
    open(&bench)
        .press(&format!("ne{EDITOR}"))
        .sees("[masked:2] before")
        .press(SAVE)
        .agrees(1);
    let given = std::fs::read_to_string(bench.beside("given")).unwrap();
    assert_eq!(given, "[masked:1] [masked:2] [masked:3]");
    assert_eq!(
        bench.notes(A)["cursor"],
        format!("{OWN_SECRET} before {}", key(1))
    );
}

#[test]
fn a_mask_that_stands_for_nothing_is_not_stored() {
    let bench = holding(&key(1));
    open(&bench)
        .press(&format!("ne [masked:2]{SAVE}"))
        .sees("in place of the hidden text");
    assert_eq!(bench.notes(A)["cursor"], key(1));
}
