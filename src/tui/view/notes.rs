//! The lines under the tabs: the home's summary, what the screen lists, why it is read-only, and the breadcrumbs.

use super::canvas::line_width;
use super::*;
use crate::tui::page::Count;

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
        .map(|page| summary_line(model, &page.summary))
        .unwrap_or_default();
    // The layout must not move when a count appears, so it goes by the longest summary.
    const LONGEST_SUMMARY: usize = 110;
    let shares_a_line = LONGEST_SUMMARY + line_width(&about) <= doc.width;
    if shares_a_line {
        let used = line_width(&summary) + line_width(&about);
        let gap = Shown::spaces(doc.width.saturating_sub(used));
        summary.push(piece(Tone::Plain, gap));
        summary.extend(about.clone());
    }
    if !model.is_fleet() && !model.view.place.is_text() && model.size.1 >= 16 {
        doc.lines.insert(0, summary);
        if !shares_a_line
            && !has_crumbs(model)
            && !matches!(model.view.place, Place::Timeline | Place::Jobs)
        {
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

/// Each count with its key. Where that is too wide, the counts are shortened from the last one on.
fn summary_line(model: &Model, counts: &[Count]) -> Line {
    let with_long = |long: usize| {
        let mut line = Line::new();
        for (at, count) in counts.iter().enumerate() {
            if at > 0 {
                line.push(piece(Tone::Plain, "  "));
            }
            line.extend(if at < long {
                count.line.clone()
            } else {
                count.short.clone()
            });
            line.extend(count.key.map(|key| {
                model.piece(
                    Tone::Accent,
                    format!(" ({})", model.config.keymap.label(key)),
                )
            }));
        }
        line
    };
    let mut lines = (1..=counts.len()).rev().map(with_long);
    lines
        .find(|line| line_width(line) <= model.size.0.into())
        .unwrap_or_else(|| with_long(0))
}
