//! On a terminal no list overflows, and in a pipe nothing is cut.

use super::demo_home;
use crate::terminal::pty::Terminal;

#[test]
fn every_list_fits_eighty_columns_on_a_terminal() {
    let home = demo_home();
    home.apply_reviewed(&["job", "delete", "old-price-check"]);
    let colours = regex::Regex::new(r"\x1b\[[0-9;?]*[a-zA-Z]").unwrap();
    for line in [
        "check",
        "jobs",
        "jobs morning-digest",
        "fires",
        "slots --where outcome:missed",
        "costs",
        "agenda",
        "sessions",
        "bindings",
        "obligations",
        "profiles",
        "profiles -p support",
        "notepad morning-digest",
        "trash",
        "changes",
        "history",
        "ack --all",
    ] {
        let mut terminal = Terminal::start(&home.command(&line.split(' ').collect::<Vec<_>>()));
        terminal.exit_code();
        let printed = terminal.bytes();
        let printed = colours.replace_all(&printed, "");
        assert!(printed.lines().count() > 1, "{line}: {printed}");
        for row in printed.split(['\r', '\n']) {
            assert!(row.chars().count() <= 80, "{line}: {row}");
        }
        if line != "jobs morning-digest" {
            assert!(
                !home
                    .run(&line.split(' ').collect::<Vec<_>>())
                    .stdout
                    .contains('…'),
                "{line}"
            );
        }
    }
}
