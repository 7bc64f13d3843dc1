//! `steward` with no command, which opens the interface.

use super::*;
use crate::cli::flags::Global;
use crate::cli::opening::{self, Opened};
use crate::tui::{self, SetupFile};

pub fn require_terminal(global: &Global) -> Result<()> {
    let hint = "Over SSH, use `ssh -t`. For plain output name a command, such as `steward check` \
                or `steward demo --dir DIR`.";
    if tui::is_dumb_terminal() {
        Err(
            Error::usage("the interface cannot draw on a terminal with TERM=dumb").hint(
                "Set TERM, for example to xterm-256color, or name a command such as `steward \
                 check`.",
            ),
        )
    } else if tui::has_terminal() && !global.json {
        Ok(())
    } else {
        Err(Error::usage("the interface needs a terminal").hint(hint))
    }
}

pub fn run(global: &Global, setup: &OptionalSetup) -> Result<Exit> {
    let Opened { engine, notice } = opening::open(global)?;
    let setup = setup.setup.clone().map(|path| SetupFile {
        path,
        parameters: setup.param.clone(),
    });
    // A setup that is wrong from the start is better told on the command line.
    if let Some(setup) = &setup {
        engine.load_setup(&setup.path, &setup.parameters)?;
    }
    require_terminal(global)?;
    tui::open(engine, setup, notice).map(|()| Exit::Done)
}
