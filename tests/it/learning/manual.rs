//! The manual is run as it is written: the tutorial's keys, the how-tos' commands and every link.

use std::fs;
use std::path::{Path, PathBuf};

use regex::Regex;

use super::{demo_home, typed};
use crate::terminal::pty::{ESC, SAVE};
use crate::terminal::stage::{demo, open};

fn page(name: &str) -> String {
    fs::read_to_string(project().join(name)).unwrap()
}

fn project() -> PathBuf {
    env!("CARGO_MANIFEST_DIR").into()
}

/// In a numbered step, what is in backticks is pressed, and what is in bold must then be on the screen.
#[test]
fn the_tutorials_keys_show_what_it_says() {
    let tutorial = page("docs/tutorial.md");
    let steps = &tutorial[tutorial.find("\n1. ").unwrap()..tutorial.find("## Glossary").unwrap()];
    let home = demo();
    let mut terminal = open(&home);
    terminal.sees("db-backup");
    let mut seen = 0;
    for part in Regex::new(r"`([^`]+)`|\*\*([^*]+)\*\*")
        .unwrap()
        .captures_iter(steps)
    {
        match part.get(1).map(|key| key.as_str()) {
            Some("enter") => terminal.press("\r"),
            Some("tab") => terminal.press("\t"),
            Some("esc") => terminal.press(ESC),
            Some("ctrl-s") => terminal.press(SAVE),
            Some("ctrl-t") => terminal.press("\x14"),
            Some(text) => terminal.press(text),
            None => {
                seen += 1;
                terminal.sees(&part[2])
            }
        };
    }
    assert!(seen > 20);
    let prompt = |name| home.json(&["jobs", name])["jobs"][0]["record"]["prompt"].to_string();
    assert!(prompt("standup-notes").contains("Be brief."));
    assert!(prompt("ticket-sweep").contains("the last reply of each"));
}

#[test]
fn the_how_tos_commands_run_on_the_demo() {
    let home = demo_home();
    let how_to = page("docs/how-to.md");
    let commands: Vec<_> = how_to
        .lines()
        .filter(|it| it.starts_with("steward "))
        .collect();
    assert!(commands.len() > 8);
    for command in commands {
        // Off a terminal a write shows its plan and exits 3, and the demo has no Hermes to send with.
        let line = command.replace("hermes send --to telegram", "cat");
        let ran = typed(&home, &format!("cd \"$HOME\" && {line}"));
        assert!(matches!(ran.code, Some(0 | 3)), "{command}: {}", ran.stderr);
    }
}

#[test]
fn every_link_in_the_manual_leads_to_a_page_and_a_heading() {
    let docs = fs::read_dir(project().join("docs")).unwrap();
    let mut pages: Vec<_> = docs.map(|entry| entry.unwrap().path()).collect();
    pages.retain(|path| path.extension().is_some_and(|it| it == "md"));
    pages.push(project().join("README.md"));
    let link = Regex::new(r"\]\(([^):#]*)(?:#([^)]+))?\)").unwrap();
    for path in &pages {
        for found in link.captures_iter(&fs::read_to_string(path).unwrap()) {
            let target = match &found[1] {
                "" => path.clone(),
                name => path.with_file_name(name),
            };
            let has = |anchor: regex::Match<'_>| anchors(&target).contains(&anchor.as_str().into());
            assert!(
                target.exists() && found.get(2).is_none_or(has),
                "{} links to {}",
                path.display(),
                &found[0]
            );
        }
    }
}

fn anchors(page: &Path) -> Vec<String> {
    let text = fs::read_to_string(page).unwrap();
    let headings = text.lines().filter(|line| line.starts_with('#'));
    let anchor = |line: &str| {
        let words = line.trim_start_matches(['#', ' ']).to_lowercase();
        words.replace([',', '\'', '`', ':'], "").replace(' ', "-")
    };
    headings.map(anchor).collect()
}
