//! What the fleet's two screens share.

use serde_json::Value;

use crate::lists::fleet::finding_tone;
use crate::tui::Table;
use crate::tui::screens::listing::{Listing, row_of};
use crate::tui::screens::*;

/// A fleet's lists are short, so each is arranged anew for every page.
pub fn table<T: Listed<()>>(
    items: Items<T, ()>,
    scene: &Scene<'_, ()>,
    ask: &Ask,
) -> (Table, Option<T>) {
    let mut listing = Listing::new(items);
    while listing.arrange(scene, ask) {}
    // Until the operator moves, the selection stays on the worst row as answers arrive.
    let ask = Ask {
        key: if ask.index > 0 { ask.key } else { None },
        ..ask.clone()
    };
    listing.table(scene, &ask, (Tone::Dim, T::EMPTY.into()), &|item| {
        row_of(item, scene, |_| None)
    })
}

pub fn describe_finding(doc: &mut Doc<'_>, finding: &Value) {
    let [severity, profile, message] =
        ["severity", "profile", "message"].map(|key| finding[key].as_str().unwrap_or_default());
    let standing = if finding["acknowledged"] == true {
        " (acknowledged)"
    } else {
        ""
    };
    doc.marked(
        (finding_tone(finding), &format!("{severity:<8}")),
        (Tone::Plain, &format!("{profile}: {message}{standing}")),
    );
}
