//! Every command that a hint names can be typed as it stands.

use super::{demo_home, typed};
use crate::reading::kit::{NOW, RELEASES, items, recorded};
use crate::support::{Sandbox, fixture};
use crate::writing::bench::text;
use std::collections::BTreeSet;

/// Runs the commands in a home's hints, and returns their first words.
fn follow_every_hint(name: &str, home: &Sandbox) -> BTreeSet<String> {
    let check = home.json(&["check"]);
    let mut commands = BTreeSet::new();
    for finding in items(&check["findings"]) {
        let hint = text(&finding["hint"]);
        let quoted = hint.split('`').skip(1).step_by(2);
        let own: Vec<&str> = quoted
            .filter_map(|words| words.strip_prefix("steward "))
            .collect();
        let is_about_a_job = !finding["job_id"].is_null() && finding["code"] != "records-misplaced";
        assert!(
            !own.is_empty() || !is_about_a_job,
            "{name}: no command in {finding}"
        );
        commands.extend(own);
    }
    for command in &commands {
        let ran = typed(
            home,
            &format!("steward {} --door files {command}", home.flags.join(" ")),
        );
        // A write shows its plan and exits 3, since nobody is there to confirm it.
        assert!(
            matches!(ran.code, Some(0 | 3)),
            "{name}: steward {command}\n{}",
            ran.said()
        );
    }
    commands
        .iter()
        .map(|command| command.split(' ').next().unwrap().into())
        .collect()
}

#[test]
fn every_hint_that_the_fixtures_produce_runs() {
    let mut used = follow_every_hint("demo", &demo_home());
    for release in RELEASES {
        used.extend(follow_every_hint(release, &recorded(release).0));
    }
    for case in std::fs::read_dir(fixture("cases")).unwrap() {
        let name = case.unwrap().file_name().into_string().unwrap();
        let home = Sandbox::copy_of(&format!("cases/{name}/home")).with_flags(&["--now", NOW]);
        used.extend(follow_every_hint(&name, &home));
    }
    for command in [
        "fires", "resend", "changes", "undo", "job", "slots", "logs", "notepad",
    ] {
        assert!(used.contains(command), "no hint names {command}: {used:?}");
    }
}

#[test]
fn every_hint_in_a_setups_plan_runs() {
    let home = demo_home();
    typed(&home, "cd \"$HOME\" && steward init > 'my setup.json'").exits(0);
    let plan = typed(
        &home,
        "cd \"$HOME\" && steward plan --setup 'my setup.json' --json",
    )
    .json();
    let details = items(&plan["rows"]).iter().map(|row| text(&row["detail"]));
    let commands: Vec<_> = details
        .filter_map(|detail| detail.split('`').nth(1))
        .collect();
    assert!(
        commands
            .iter()
            .any(|it| it.starts_with("steward adopt research/")),
        "{commands:?}"
    );
    for command in commands {
        typed(&home, &format!("cd \"$HOME\" && {command} --yes")).exits(0);
    }
}

#[test]
fn a_trial_without_tools_names_none_in_the_demo() {
    let tried = typed(&demo_home(), "steward job try standup-notes --no-tools");
    tried.exits(3).says("the model gets no tools");
}
