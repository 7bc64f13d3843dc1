//! Typed text outlives a dropped connection and a kill.

use crate::support::{fixture, read_json, tree};
use crate::terminal::pty::{EDITOR, ESC, SAVE, Terminal};
use crate::terminal::stage::{name_file, open};
use crate::writing::bench::{A, Bench};
use nix::sys::signal::Signal;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;

const NOTICE: &str = "This is your unsaved draft";

/// The home that `fixtures/draft-v1` was typed in.
fn home() -> Bench {
    let bench = Bench::files().seeded();
    bench.write(".env", "BOT_TOKEN=CANARY-of-this-home\n");
    bench.put_note(A, "cursor", "CANARY-of-this-home page 1");
    bench
}

fn draft_files(bench: &Bench) -> Vec<PathBuf> {
    let files = std::fs::read_dir(bench.ledger().join("drafts")).unwrap();
    files.map(|file| file.unwrap().path()).collect()
}

/// Types, waits until the text is on screen, and kills Steward.
fn type_and_kill(bench: &Bench, keys: &str, shown: &str) {
    open(bench).press(keys).sees(shown).signal(Signal::SIGKILL);
}

fn hang_up(terminal: &mut Terminal) {
    terminal.hang_up().exit_code();
}

#[test]
fn each_editor_shows_its_draft_after_a_kill_and_saves_it() {
    let bench = home();
    let before = bench.snapshot();
    let editors = [
        ("ne", ", typed", "page 1, typed"),
        ("na", "counter\tseven", "seven"),
        ("e", "\t\t Twice.", "Say hello. Twice."),
        ("a", "lunch\tevery 2h\tOrder soup.", "Order soup."),
    ];
    for (opening, typed, shown) in editors {
        type_and_kill(&bench, &format!("{opening}{typed}"), shown);
    }
    assert!(bench.snapshot() == before);
    for file in draft_files(&bench) {
        let mode = |path: &std::path::Path| path.metadata().unwrap().permissions().mode() & 0o777;
        assert_eq!([mode(&file), mode(file.parent().unwrap())], [0o600, 0o700]);
    }
    for (opening, _, shown) in editors {
        let mut terminal = open(&bench);
        terminal
            .press(opening)
            .sees(NOTICE)
            .sees(shown)
            .press(SAVE)
            .agrees(1);
    }
    assert_eq!(
        bench.notes(A)["cursor"],
        "CANARY-of-this-home page 1, typed"
    );
    assert_eq!(bench.notes(A)["counter"], "seven");
    assert_eq!(bench.job("a")["prompt"], "Say hello. Twice.");
    assert_eq!(bench.job("lunch")["prompt"], "Order soup.");
    assert!(draft_files(&bench).is_empty());
}

#[test]
fn a_draft_outlives_a_hang_up_and_can_be_discarded() {
    for (opening, shown) in [("ne", "page 1, typed"), ("e\t\t", "hello., typed")] {
        let bench = home();
        hang_up(open(&bench).press(&format!("{opening}, typed")).sees(shown));
        let mut terminal = open(&bench);
        terminal.press(opening).sees(NOTICE).sees(shown);
        terminal.press(ESC).sees("esc again discards it");
        terminal.press(ESC).loses(NOTICE).quit();
        assert!(draft_files(&bench).is_empty());
    }
}

#[test]
fn what_became_a_secret_after_it_was_typed_is_masked_and_still_saved() {
    let bench = home();
    type_and_kill(&bench, "ne, Xk29fjq7Lm3z.", "Xk29fjq7Lm3z.");
    type_and_kill(&bench, "e\t\t Xk29fjq7Lm3z.", "Xk29fjq7Lm3z.");
    bench.write(".env", bench.read(".env") + "DB_PASSWORD=Xk29fjq7Lm3z\n");
    for (opening, shown) in [("ne", "page 1, [masked:2]."), ("e", "hello. [masked:1].")] {
        let mut terminal = open(&bench);
        terminal.press(opening).sees(NOTICE).sees(shown);
        assert!(!terminal.bytes().contains("Xk29fjq7"));
        terminal.press(SAVE).agrees(1);
    }
    assert_eq!(
        bench.notes(A)["cursor"],
        "CANARY-of-this-home page 1, Xk29fjq7Lm3z."
    );
    assert_eq!(bench.job("a")["prompt"], "Say hello. Xk29fjq7Lm3z.");
}

#[test]
fn a_draft_belongs_to_one_job() {
    let bench = home();
    type_and_kill(&bench, "e\t\t Twice.", "hello. Twice.");
    let mut terminal = open(&bench);
    terminal
        .press("je")
        .sees("Edit default/b ")
        .sees("Next runs");
    assert!(!terminal.text().contains("Twice") && !terminal.text().contains(NOTICE));
}

#[test]
fn what_an_outside_editor_saved_outlives_a_hang_up_and_a_kill() {
    let endings: [fn(&mut Terminal); 2] = [hang_up, |it| _ = it.signal(Signal::SIGKILL)];
    for (opening, end) in ["ne", "e\t\t"].into_iter().zip(endings) {
        let mut bench = home();
        let script = "echo 'From my editor.' > \"$1\"; echo saved; cat > /dev/null; exit 1";
        name_file(&mut bench.sandbox, "EDITOR", "sh ", script);
        end(open(&bench)
            .press(&format!("{opening}{EDITOR}"))
            .sees("saved"));
        let mut terminal = open(&bench);
        terminal.press(opening).sees(NOTICE).sees("From my editor.");
        terminal.press(SAVE).agrees(1);
        let stored = [&bench.notes(A)["cursor"], &bench.job("a")["prompt"]].map(Clone::clone);
        assert!(stored.contains(&"From my editor.".into()), "{stored:?}");
        assert!(draft_files(&bench).is_empty());
    }
}

#[test]
fn an_editor_in_which_nothing_was_typed_opens_on_the_present_text() {
    let mut bench = home();
    name_file(&mut bench.sandbox, "EDITOR", "sh ", "echo opened; cat");
    type_and_kill(&bench, &format!("ne{EDITOR}"), "opened");
    bench.put_note(A, "cursor", "page 2");
    let mut terminal = open(&bench);
    terminal.press("ne").sees("> value page 2");
    assert!(!terminal.text().contains(NOTICE));
}

#[test]
fn a_draft_does_not_overwrite_what_changed_since_it_was_typed() {
    let bench = home();
    type_and_kill(&bench, "ne, typed", "page 1, typed");
    type_and_kill(&bench, "e\t\t Twice.", "hello. Twice.");
    bench.put_note(A, "cursor", "Theirs.");
    bench.tamper("a", serde_json::json!({"prompt": "Theirs."}));
    for opening in ["ne", "e"] {
        let mut terminal = open(&bench);
        terminal.press(opening).sees(NOTICE).press(SAVE);
        terminal
            .sees("Nothing here can be applied")
            .sees("live Theirs.");
    }
}

/// The home, with the fixture's drafts in its state folder.
fn home_with_v1_drafts() -> Bench {
    let bench = home();
    bench.done(&["provision"]);
    let folder = bench.ledger().join("drafts");
    std::fs::create_dir(&folder).unwrap();
    for (name, bytes) in tree(&fixture("draft-v1/drafts")) {
        std::fs::write(folder.join(name), bytes.unwrap()).unwrap();
    }
    bench
}

#[test]
fn drafts_in_the_first_format_open() {
    let bench = home_with_v1_drafts();
    for opening in ["ne", "na", "e", "a"] {
        open(&bench)
            .press(opening)
            .sees(NOTICE)
            .press(SAVE)
            .agrees(1);
    }
    assert_eq!(
        bench.notes(A)["cursor"],
        "CANARY-of-this-home page 1, typed"
    );
    assert_eq!(bench.notes(A)["counter"], "From my editor.");
    assert_eq!(bench.job("a")["prompt"], "Say hello. Twice.");
    assert_eq!(bench.job("lunch")["prompt"], "Order soup.");
}

#[test]
fn a_draft_from_a_newer_steward_is_refused_and_left_as_it_is() {
    let bench = home_with_v1_drafts();
    for file in draft_files(&bench) {
        if file.extension().unwrap() == "json" {
            let mut stored = read_json(&file);
            stored["version"] = 2.into();
            std::fs::write(file, stored.to_string()).unwrap();
        }
    }
    let before = tree(&bench.ledger().join("drafts"));
    let mut terminal = Terminal::start(&bench.command(&[]));
    terminal.sees("writes via").sees("A draft is left out");
    terminal.press("nak\tv").sees("No draft is kept");
    terminal.press(SAVE).agrees(1).quit();
    assert!(tree(&bench.ledger().join("drafts")) == before);
}
