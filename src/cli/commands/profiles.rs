//! `steward profiles`.

use super::*;
use crate::home::io::sizes;
use crate::lists::profiles::ProfileRow;
use crate::lists::{self, facts};
use crate::plan::models::{self, Models};

/// List profiles; with -p, show one in full
#[derive(Args)]
pub struct Arguments {
    /// Also give the sizes of what each profile holds, and name its other files
    #[arg(long)]
    files: bool,
    #[command(flatten)]
    choice: Choice<ProfileRow>,
    #[command(subcommand)]
    action: Option<Action>,
}

#[derive(clap::Subcommand)]
enum Action {
    /// Change the model that a profile's chats and unpinned jobs use; -p names the profile
    #[command(group = clap::ArgGroup::new("settings").required(true).multiple(true))]
    Edit {
        /// Its default model
        #[arg(long, group = "settings")]
        model: Option<String>,
        /// Its default provider; "" removes it
        #[arg(long, group = "settings")]
        provider: Option<String>,
        /// The model for its jobs alone; "" removes it
        #[arg(long, group = "settings", value_name = "MODEL")]
        cron_model: Option<String>,
        #[command(flatten)]
        consent: ConsentFlags,
    },
}

fn edit(context: &mut Context<'_>, wanted: &Models, consent: &ConsentFlags) -> Result<Exit> {
    let reader = &context.reader;
    let profile = reader.home.scope_or_root();
    let seen = models::seen_in(reader.store(&profile).unwrap_or(reader.root()))?;
    context.write(&Request::of(vec![wanted.change(&profile, &seen)?]), consent)
}

pub fn run(
    context: &mut Context<'_>,
    Arguments {
        files,
        choice,
        action,
    }: Arguments,
) -> Result<Exit> {
    if let Some(Action::Edit {
        model,
        provider,
        cron_model,
        consent,
    }) = action
    {
        return edit(
            context,
            &Models {
                model,
                provider,
                cron_model,
            },
            &consent,
        );
    }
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
        if let Some(files) = &profile.files {
            let sizes = sizes::largest_first(&profile.store(scene.reader).dir);
            let lines: Vec<_> = sizes
                .iter()
                .map(|size| format!("{:>9}  {}", size.words(), size.path))
                .collect();
            described.push(("sizes".into(), lines.join("\n")));
            described.push(("other files".into(), files.join("\n")));
        }
        context.out.facts(&described)?;
        context.out.line("")?;
    }
    context.finish(json!({}))
}
