//! `steward` itself, and `demo`.

use crate::cli::Exit;
use crate::cli::args::Global;
use crate::cli::args::OptionalSetup;
use crate::cli::engine;
use crate::cli::output::Out;
use crate::cli::output::Progress;
use crate::demo;
use crate::demo::Scheduler;
use crate::demo::Size;
use crate::model::error::Context;
use crate::model::error::Error;
use crate::model::error::Result;
use crate::model::time::Time;
use crate::tui;
use crate::tui::SetupFile;
use serde_json::json;
use std::path::Path;
use std::sync::atomic::Ordering;

fn require_terminal(global: &Global) -> Result<()> {
    let hint =
        "Over SSH, use `ssh -t`. For plain output name a command, such as `steward check` or `steward demo --dir DIR`.";
    if tui::has_terminal() && !global.json {
        Ok(())
    } else {
        Err(Error::usage("the interface needs a terminal").hint(hint))
    }
}

pub fn open(global: &Global, setup: &OptionalSetup) -> Result<Exit> {
    let engine = engine(global)?;
    let setup = setup.setup.clone().map(|path| SetupFile { path, parameters: setup.param.clone() });
    // A setup that is wrong from the start is better told on the command line.
    setup.iter().try_for_each(|setup| engine.load_setup(&setup.path, &setup.parameters).map(drop))?;
    require_terminal(global)?;
    tui::open(engine, setup).map(|()| Exit::Done)
}

pub fn demo(global: &Global, setup: &OptionalSetup, size: Size, dir: Option<&Path>, out: &mut Out) -> Result<Exit> {
    let (now, stop) = (global.now.unwrap_or_else(Time::now), crate::signals::stop_flag());
    let write = |dir: &Path| {
        let progress = Progress::new();
        demo::write(dir, size, now, &|done, total| {
            progress.show(|| format!("writing profile {} of {total}", done + 1));
            !stop.load(Ordering::Relaxed)
        })
    };
    if let Some(dir) = dir {
        write(dir)?;
        if out.json {
            out.list("homes", [json!({"path": dir.to_string_lossy()})]).and_then(|()| out.close(json!({}), &[]))?;
        }
        out.say(&format!("Wrote a demo home. Open it with: steward --home {}", dir.display()));
        return Ok(Exit::Done);
    }
    require_terminal(global)?;
    let scratch =
        tempfile::Builder::new().prefix("steward-demo-").tempdir().cannot("write in", &std::env::temp_dir())?;
    let (home, state_dir) = (scratch.path().join("home"), Some(scratch.path().join("state")));
    write(&home)?;
    // Only the small demo has a scheduler, so the others keep their clock still instead.
    let alive = size == Size::Small && global.now.is_none();
    let global = Global {
        home: Some(home),
        state_dir,
        door: None,
        flavor: None,
        now: (!alive).then_some(now),
        ..global.clone()
    };
    let whole = engine(&Global { read_only: false, profile: None, ..global.clone() })?;
    let rehearsed = (size == Size::Small).then(|| demo::rehearse(&whole, scratch.path())).transpose()?;
    let _scheduler = alive.then(|| Scheduler::start(&whole.home));
    let own_setup = rehearsed.filter(|_| global.profile.is_none());
    open(&global, &OptionalSetup { setup: setup.setup.clone().or(own_setup), param: setup.param.clone() })
}
