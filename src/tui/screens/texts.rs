//! The places that are a page of text.

use super::*;
use crate::home::io::dir::{MOST_OTHER_FILES, other_files};
use crate::model::ProfileName;

pub fn raw(text: &str, detail: &mut Detail<'_>) {
    detail.doc.text(Tone::Plain, text.trim_end());
    detail.links.copyable("record", Some(text));
}

pub fn files(context: &Context<'_>, profile: &ProfileName, detail: &mut Detail<'_>) {
    let files = context
        .reader
        .store(profile)
        .map(|store| other_files(&store.dir))
        .unwrap_or_default();
    for file in &files {
        detail.doc.text(Tone::Plain, file);
    }
    match files.len() {
        0 => detail.doc.text(Tone::Dim, "It has no other files."),
        MOST_OTHER_FILES => detail.doc.text(
            Tone::Dim,
            &format!("Only the first {MOST_OTHER_FILES} are listed."),
        ),
        _ => {}
    }
}
