//! `steward plan`.

use super::*;
use crate::cli::flags::SetupFile;
use crate::plan::Action;

/// Show what applying a setup would do
#[derive(Args)]
pub struct Arguments {
    #[command(flatten)]
    setup: SetupFile,
    /// Exit 3 if there is anything to do
    #[arg(long)]
    exit_code: bool,
    #[command(flatten)]
    reveal: Reveal,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    if arguments.reveal.reveal {
        context.out.redactor = context.out.redactor.revealing();
    }
    let request = context.request(arguments.setup.into(), true)?;
    let plan = context.engine.plan(&context.reader, &request)?;
    if !context.out.json {
        context.show_plan(&plan)?;
    }
    context.plan_document(&plan, None, None)?;
    let stands_out = |row: &crate::plan::row::Row| match row.action {
        Action::Conflict | Action::Refused => true,
        Action::Stamp => false,
        _ => arguments.exit_code,
    };
    Ok(Exit::needs_operator_if(plan.rows.iter().any(stands_out)))
}
