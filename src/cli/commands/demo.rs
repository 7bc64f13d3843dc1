//! `steward demo`.

use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;

use super::interface::require_terminal;
use super::*;
use crate::cli::flags::Global;
use crate::cli::opening;
use crate::demo::{self, Scheduler, Size};
use crate::model::Time;
use crate::model::error::Context as _;

/// Open the interface on a throwaway home
#[derive(Args)]
pub struct Arguments {
    /// How much is in it
    #[arg(long, default_value = "small")]
    size: Size,
    /// Write the home here and exit
    #[arg(long)]
    dir: Option<PathBuf>,
    /// Open it with a sample setup, whose rows then stand in the plan
    #[arg(long, conflicts_with = "dir")]
    with_setup: bool,
}

pub fn run(
    global: &Global,
    setup: &OptionalSetup,
    arguments: Arguments,
    out: &mut Out,
) -> Result<Exit> {
    let Arguments {
        size,
        dir,
        with_setup,
    } = arguments;
    let now = global.now.unwrap_or_else(Time::now);
    let stop = crate::signals::stop_flag();
    let write = |dir: &Path| {
        let written = demo::write(dir, size, now, &|done, total| {
            out.working(&format!("writing profile {} of {total}", done + 1));
            !stop.load(Ordering::Relaxed)
        });
        out.progress.clear();
        written
    };
    if let Some(dir) = &dir {
        write(dir)?;
        if out.json {
            out.list("homes", [json!({"path": dir.to_string_lossy()})])
                .and_then(|()| out.close(json!({}), &[]))?;
        }
        out.say(&format!(
            "Wrote a demo home, in which no job runs. Open it with: steward --home {}",
            dir.display()
        ));
        return Ok(Exit::Done);
    }
    require_terminal(global)?;
    let scratch = tempfile::Builder::new()
        .prefix("steward-demo-")
        .tempdir()
        .cannot("write in", &std::env::temp_dir())?;
    let home = scratch.path().join("home");
    let state_dir = Some(scratch.path().join("state"));
    write(&home)?;
    // Only the small demo has a scheduler, so the others keep their clock still instead.
    let alive = size == Size::Small && global.now.is_none();
    let global = Global {
        home: Some(home),
        state_dir,
        door: None,
        container: None,
        flavor: None,
        now: (!alive).then_some(now),
        ..global.clone()
    };
    let whole = opening::open(&Global {
        read_only: false,
        profile: None,
        ..global.clone()
    })?
    .engine;
    let rehearsed = (size == Size::Small)
        .then(|| demo::rehearse(&whole, scratch.path()))
        .transpose()?;
    let _scheduler = alive.then(|| Scheduler::start(&whole.home));
    let own_setup = if with_setup && global.profile.is_none() {
        rehearsed
    } else {
        None
    };
    interface::run(
        &global,
        &OptionalSetup {
            setup: setup.setup.clone().or(own_setup),
            param: setup.param.clone(),
        },
    )
}
