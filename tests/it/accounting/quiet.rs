//! Two recorded weeks in which nothing goes wrong, scored against their truth.

use crate::support::{Ran, STEWARD, Sandbox, cannot_run, fixture};

#[test]
fn a_quiet_fortnight_gets_full_marks_with_no_archive() {
    let sandbox = Sandbox::empty();
    let mut scorer = sandbox.program("python3");
    scorer
        .arg(fixture("score_home.py"))
        .arg(fixture("homes/quiet-0.22"))
        .env("PATH", std::env::var_os("PATH").unwrap_or_default())
        .env("STEWARD_BIN", STEWARD);
    match scorer.output() {
        Ok(output) => {
            _ = Ran::from(output)
                .exits(0)
                .says("no false alarm at an earlier moment: 5/5")
        }
        Err(error) => cannot_run(&format!("the scorer needs python3: {error}")),
    }
}
