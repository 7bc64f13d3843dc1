//! `steward export`.

use std::path::PathBuf;
use std::sync::atomic::Ordering;

use super::*;
use crate::cli::consent::{agrees, stale, withheld};
use crate::cli::output::{error_json, unless_closed};
use crate::export::Export;
use crate::model::error::Context as _;
use crate::plan::Plan;
use crate::syntax::loose::show;
use crate::text::pad;

/// Save the home as an orchestrator folder
#[derive(Args)]
pub struct Arguments {
    /// A new or empty folder
    dir: PathBuf,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let Arguments { dir, consent } = arguments;
    let mut export = Export::preview(
        &context.reader,
        &crate::home::io::files::resolve(&dir).cannot("find", &dir)?,
    )?;
    export.report.sort_by_key(|line| line.action);
    let lines = export.report.iter().map(|line| {
        let fate = pad(&show(&json!(line.action)), 11);
        format!("\n  {fate} {}: {}: {}", line.profile, line.key, line.detail)
    });
    context.out.tell(&format!(
        "Plan {} to export {} to {}{}",
        export.hash,
        context.engine.place(),
        export.target.display(),
        lines.collect::<String>()
    ))?;
    let written = write(context, &export, &consent);
    if context.out.json {
        let rows = export.report.iter().map(|line| {
            let mut row = json!(line);
            if let Ok(()) = &written {
                row["outcome"] = "applied".into();
            }
            row
        });
        let mut beside = json!({"hash": export.hash});
        if let Some(error) = written.as_ref().err() {
            beside["error"] = error_json(error);
        }
        let listed = context.out.list("rows", rows);
        let problems = context.reader.problems();
        unless_closed(listed.and_then(|()| context.out.close(beside, &problems)))?;
    }
    written?;
    context
        .out
        .tell(&format!("Exported to {}.", export.target.display()))
        .map(|()| Exit::Done)
}

fn write(context: &Context<'_>, export: &Export, flags: &ConsentFlags) -> Result<()> {
    context.engine.refuse_if_read_only()?;
    match &flags.plan_hash {
        Some(given) if !Plan::stands_for(given, &export.hash) => {
            return Err(stale(given, &export.hash));
        }
        None if !flags.yes && !agrees("Export?") => {
            return Err(withheld(&format!("--yes or --plan-hash {}", export.hash)));
        }
        _ => {}
    }
    let stop = crate::signals::stop_flag();
    let now = context.engine.clock().now;
    export.write(&context.reader, now, &|done, total| {
        let doing = format!("exporting, {done} of {total} files");
        context.out.working(&doing);
        !stop.load(Ordering::Relaxed)
    })
}
