//! `steward trash`.

use super::*;
use crate::lists::{self, Listed};
use crate::plan::Trashed;

/// List deleted jobs, or erase them
#[derive(Args)]
pub struct Arguments {
    /// `empty` erases them for good. A job's id or name lists only that one
    #[arg(value_name = "empty|JOB")]
    action: Option<String>,
    #[command(flatten)]
    limit: Limit,
    /// The same as `trash empty`
    #[arg(long, conflicts_with = "action")]
    empty: bool,
    #[command(flatten)]
    choice: Choice<Trashed>,
    #[command(flatten)]
    consent: ConsentFlags,
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        action,
        limit,
        empty,
        choice,
        consent,
    }: Arguments,
) -> Result<Exit> {
    let mut trash = context.trash()?;
    if !empty && action.as_deref() != Some("empty") {
        if let Some(typed) = action.filter(|word| word != "list") {
            trash.retain(|it| it.job.id == *typed || it.name.eq_ignore_ascii_case(&typed));
            if trash.is_empty() {
                return Err(Error::usage(format!("Trash has no job \"{typed}\"")).hint(
                    "`steward trash` lists what it has, and `steward trash empty` erases that.",
                ));
            }
        }
        choice.print("trash", &lists::trash::items(trash), limit.get(), context)?;
        return context.finish(json!({}));
    }
    let scene = Scene::of(&context.reader, context.engine.clock());
    let filter = Trashed::filter(&choice.typed(), scene.clock.now)?;
    let mut changes = Vec::new();
    for it in choice
        .picker(usize::MAX, &scene)?
        .pick_all(trash)?
        .for_write()?
    {
        context.picks.add(&it.job, &it, &filter, &scene);
        changes.push(it.purge());
    }
    context.write(&Request::of(changes), &consent)
}
