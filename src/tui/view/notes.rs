//! The lines under the tabs: the home's summary, what the screen lists, why it is read-only, and the breadcrumbs.

use super::canvas::line_width;
use super::*;

pub fn has_crumbs(model: &Model) -> bool {
    !model.trail.is_empty()
        || !model.is_fleet() && Place::TABS.iter().all(|(_, tab)| *tab != model.view.place)
}

pub fn notes(model: &Model) -> Vec<Line> {
    let mut doc = model.doc(model.size.0);
    if let Some(Err(error)) = &model.door {
        doc.marked((Tone::Warn, "read-only: "), (Tone::Dim, &error.sentence()));
    }
    doc.lines.truncate(2);
    let about = vec![piece(Tone::Dim, model.view.place.about())];
    let mut summary = model
        .view
        .page
        .as_ref()
        .or(model.trail.last().and_then(|view| view.page.as_ref()))
        .map(|page| page.summary.clone())
        .unwrap_or_default();
    // The layout must not move when a count appears, so it goes by the longest summary.
    const LONGEST_SUMMARY: usize = 100;
    let shares_a_line = LONGEST_SUMMARY + line_width(&about) <= doc.width;
    if shares_a_line {
        let used = line_width(&summary) + line_width(&about);
        let gap = Shown::spaces(doc.width.saturating_sub(used));
        summary.push(piece(Tone::Plain, gap));
        summary.extend(about.clone());
    }
    if !model.is_fleet() && !model.view.place.is_text() && model.size.1 >= 16 {
        doc.lines.insert(0, summary);
        if !shares_a_line && !has_crumbs(model) && model.view.place != Place::Timeline {
            doc.lines.insert(1, about.clone());
        }
    }
    if has_crumbs(model) {
        let titles = model.trail.iter().chain([&model.view]).map(|view| {
            view.page
                .as_ref()
                .map_or("…".into(), |page| page.title.clone())
        });
        let mut crumbs: Line = titles
            .flat_map(|title| [piece(Tone::Dim, " › "), piece(Tone::Dim, title)])
            .skip(1)
            .collect();
        if let Some(last) = crumbs.last_mut() {
            last.0 = Tone::Accent;
        }
        while crumbs.len() > 3 && line_width(&crumbs) > doc.width {
            crumbs.splice(..3, [piece(Tone::Dim, "…")]);
        }
        if !shares_a_line && line_width(&crumbs) + 2 + line_width(&about) <= doc.width {
            crumbs.push(piece(Tone::Plain, "  "));
            crumbs.extend(about);
        }
        doc.lines.push(crumbs);
    }
    doc.lines
}
