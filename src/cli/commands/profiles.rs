//! `steward profiles`.

use super::*;
use crate::lists::profiles::ProfileRow;
use crate::lists::{self, facts};

/// List profiles; with -p, show one in full
#[derive(Args)]
pub struct Arguments {
    /// Also name each profile's other files
    #[arg(long)]
    files: bool,
    #[command(flatten)]
    choice: Choice<ProfileRow>,
}

pub fn run(context: &mut Context<'_>, Arguments { files, choice }: Arguments) -> Result<Exit> {
    let items = lists::profiles::items(&context.reader, files);
    let is_in_full = files || context.reader.home.scope.is_some();
    if context.out.json || !is_in_full {
        choice.print("profiles", &items, usize::MAX, context)?;
        return context.finish(json!({}));
    }
    let scene = Scene::of(&context.reader, context.engine.clock());
    let picked = choice.picker(usize::MAX, &scene)?.pick(&items)?;
    for profile in picked.described(&scene, context.out)? {
        let mut described =
            facts::of_profile(scene.reader, profile.store(scene.reader), &scene.clock);
        if let Some(files) = profile.files {
            described.push(("other files".into(), files.join("\n")));
        }
        context.out.facts(&described)?;
        context.out.line("")?;
    }
    context.finish(json!({}))
}
