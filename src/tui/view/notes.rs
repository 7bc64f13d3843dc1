//! The lines under the tabs: why the home is read-only, and the breadcrumbs.

use crate::tui::doc::{Doc, Line, Tone};
use crate::tui::model::Model;
use crate::tui::place::Place;
use crate::tui::view::canvas::{line_width, piece};

pub fn has_crumbs(model: &Model) -> bool {
    !model.trail.is_empty()
        || !model.is_fleet() && Place::TABS.iter().all(|(_, tab)| *tab != model.view.place)
}

/// The lines under the tabs: why the home is read-only, and the way here.
pub fn notes(model: &Model) -> Vec<Line> {
    let mut doc = Doc::new(model.size.0.into(), &model.redactor);
    if let Some(Err(error)) = &model.door {
        doc.hanging(
            &[(Tone::Warn, "read-only: ")],
            &[(Tone::Dim, &error.sentence())],
        );
    }
    doc.lines.truncate(2);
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
        doc.lines.push(crumbs);
    }
    doc.lines
}

pub fn header_rows(model: &Model) -> usize {
    2 + notes(model).len()
}
