//! Every example in the help runs on the demo.

use super::{demo_home, typed};
use crate::writing::bench::text;
use std::os::unix::fs::PermissionsExt;

const EXAMPLES: &str = include_str!("../../../assets/help/examples.txt");
const FILTERS: &str = include_str!("../../../assets/help/filters.txt");
/// Stands in for OpenSSH, and runs the command on this machine.
const SSH: &str = "#!/bin/sh\nwhile [ \"$1\" != -- ]; do shift; done\nshift 2\nexec sh -c \"$*\"\n";

#[test]
fn every_example_runs_on_the_demo() {
    let home = demo_home();
    let ssh = home.beside("user/ssh");
    std::fs::write(&ssh, SSH).unwrap();
    std::fs::set_permissions(&ssh, std::fs::Permissions::from_mode(0o755)).unwrap();
    typed(
        &home,
        "steward init --format yaml > setup.yaml && steward record --once",
    )
    .exits(0);
    home.apply_reviewed(&["job", "delete", "old-price-check"]);
    home.run(&["notepad", "morning-digest", "set", "cursor", "7", "--yes"])
        .exits(0);
    let fire = home.listed(&["fires", "morning-digest"]).remove(0);
    let change = home.listed(&["changes", "--where", "by:agent"]).remove(0);
    let in_filters = FILTERS
        .lines()
        .filter_map(|line| line.strip_prefix("  steward"));
    let lines = EXAMPLES
        .lines()
        .map(|line| line.split('\t').next().unwrap().to_owned());
    // `demo` alone opens the interface, as the tests in `terminal` do.
    for line in lines
        .chain(in_filters.map(|rest| format!("steward{rest}")))
        .filter(|line| line != "steward demo")
    {
        let line = line
            .replace("FIRE", &text(&fire["id"])[..8])
            .replace("SESSION", text(&fire["session_id"]))
            .replace("CHANGE", text(&change["id"]));
        let ran = typed(&home, &line);
        // A write shows its plan and exits 3, since nobody is there to confirm it.
        assert!(matches!(ran.code, Some(0 | 3)), "{line}\n{}", ran.said());
    }
}

#[test]
fn a_commands_help_opens_with_its_examples_and_each_topic_prints() {
    let home = demo_home();
    for line in [
        "steward job pause --help",
        "steward help job pause",
        "steward job help pause",
    ] {
        let help = typed(&home, line).exits(0).stdout;
        assert!(
            help.find("steward job pause morning-digest").unwrap() < help.find("Usage:").unwrap()
        );
    }
    for (topic, words) in [
        ("words", "One run of a job"),
        ("filters", "!profile:"),
        ("options", "--state-dir"),
    ] {
        home.run(&["help", topic]).exits(0).says(words);
    }
    assert!(home.run(&["--help"]).exits(0).stdout.lines().count() <= 48);
}
