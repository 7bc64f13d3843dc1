//! What a newcomer goes by: the help's examples, natural guesses, next steps and tables that fit.

mod examples;
mod guesses;
mod hints;
mod manual;
mod screens;
mod widths;

use crate::support::{Ran, STEWARD, Sandbox};

/// Runs a line as the operator would type it, with `steward` on the path and the home in the environment.
fn typed(home: &Sandbox, line: &str) -> Ran {
    let programs = std::path::Path::new(STEWARD).parent().unwrap();
    let path = format!(
        "{}:{}:/usr/bin:/bin",
        home.beside("user").display(),
        programs.display()
    );
    let mut shell = home.program("sh");
    shell
        .env("PATH", path)
        .env("HERMES_HOME", &home.home)
        .env("STEWARD_STATE_DIR", &home.state);
    shell.args(["-c", line]).output().unwrap().into()
}

fn demo_home() -> Sandbox {
    let home = Sandbox::empty();
    home.run(&["demo", "--dir", home.home.to_str().unwrap()])
        .exits(0);
    home
}
