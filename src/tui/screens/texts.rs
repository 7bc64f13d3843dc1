//! The places that are a page of text.

use super::*;
use crate::home::io::dir::{MOST_OTHER_FILES, other_files};
use crate::home::io::sizes;
use crate::model::ProfileName;

pub fn raw(text: &str, detail: &mut Detail<'_>) {
    detail.doc.text(Tone::Plain, text.trim_end());
    detail.links.copyable("record", Some(text));
}

pub fn files(context: &Context<'_>, profile: &ProfileName, detail: &mut Detail<'_>) {
    let Some(store) = context.reader.store(profile) else {
        return;
    };
    for size in sizes::largest_first(&store.dir) {
        let pruning = size
            .pruning(&store.dir)
            .map(|way| format!("  {way}"))
            .unwrap_or_default();
        detail.doc.hanging(
            &[(Tone::Plain, &format!("{:>9}  ", size.words()))],
            &[(Tone::Strong, &size.path), (Tone::Dim, &pruning)],
        );
    }
    detail.doc.rule("Other files than its stores");
    let files = other_files(&store.dir);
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
