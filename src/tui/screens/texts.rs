//! The places that are a page of text.

use crate::home::io::dir::other_files;
use crate::home::stores::outputs;
use crate::model::ids::{JobRef, ProfileName};
use crate::tui::doc::Tone;
use crate::tui::keymap::KeyAction;
use crate::tui::place::Place;
use crate::tui::screens::context::{Context, Detail};
use crate::tui::screens::ways::{find_fire, place_of_fire, ways_to_job, ways_to_parts};

const MOST_FILES: usize = 10_000;

pub fn raw(text: &str, detail: &mut Detail<'_>) {
    detail.doc.text(Tone::Plain, text.trim_end());
    detail.links.copyable("record", Some(text));
}

pub fn files(context: &Context<'_>, profile: &ProfileName, detail: &mut Detail<'_>) {
    let files = context
        .reader
        .store(profile)
        .map(|store| other_files(&store.dir, MOST_FILES))
        .unwrap_or_default();
    for file in &files {
        detail.doc.text(Tone::Plain, file);
    }
    match files.len() {
        0 => detail.doc.text(Tone::Dim, "It has no other files."),
        MOST_FILES => detail.doc.text(
            Tone::Dim,
            &format!("Only the first {MOST_FILES} are listed."),
        ),
        _ => {}
    }
}

pub fn output(context: &Context<'_>, path: &str, Detail { doc, links, .. }: &mut Detail<'_>) {
    let file = context.reader.home.root.join(path);
    links.copyable("path", Some(file.display()));
    match outputs::text(&file) {
        Ok(text) => {
            // Masked as a whole, because a key can span lines.
            let masked = context.reader.redactor().show(&text);
            for line in masked.lines() {
                doc.text(
                    if line.starts_with('#') {
                        Tone::Accent
                    } else {
                        Tone::Plain
                    },
                    line,
                );
            }
            links.copyable("answer", Some(outputs::answer(&text)));
        }
        Err(error) => doc.text(Tone::Bad, &format!("cannot read {path}: {error}")),
    }
    let profile = path
        .strip_prefix("profiles/")
        .and_then(|rest| rest.split('/').next())
        .map_or_else(ProfileName::root, Into::into);
    let mut parts = path.rsplit('/');
    if let (Some(name), Some(id)) = (parts.next(), parts.next()) {
        let job = JobRef::new(&profile, &id.into());
        let fire = find_fire(context, &job, name);
        links.go(KeyAction::Fire, "fire", fire.as_ref().map(place_of_fire));
        links.go(KeyAction::Output, "", Some(Place::Output(path.into())));
        if let Some(fire) = &fire {
            ways_to_parts(fire, links);
        }
        ways_to_job(context, &job, links);
    }
}
