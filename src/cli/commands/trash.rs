//! `steward trash`.

use super::*;
use crate::lists::{self, Listed};
use crate::plan::Trashed;

/// List deleted jobs, or erase them
#[derive(Args)]
pub struct Arguments {
    /// `empty` erases them for good
    action: Option<TrashAction>,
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
        empty,
        choice,
        consent,
    }: Arguments,
) -> Result<Exit> {
    let trash = context.trash()?;
    if !empty && action != Some(TrashAction::Empty) {
        choice.print("trash", &lists::trash::items(trash), usize::MAX, context)?;
        return context.finish(json!({}));
    }
    let scene = Scene::of(&context.reader, context.engine.clock());
    let filter = Trashed::filter(choice.typed(), scene.clock.now)?;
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

#[derive(Clone, Copy, Debug, PartialEq, Eq, ValueEnum)]
enum TrashAction {
    List,
    Empty,
}
