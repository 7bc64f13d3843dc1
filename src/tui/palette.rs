//! The commands of the palette.

use crate::text::query::Query;
use crate::tui::model::Model;
use crate::tui::place::Place;

/// The palette's commands that fit what was typed, best first.
pub fn palette_choices(model: &Model, typed: &str) -> Vec<String> {
    if typed.starts_with("search ") {
        return vec![typed.into()];
    }
    let views = Place::TABS
        .into_iter()
        .chain(Place::OTHERS)
        .map(|(name, _)| name.to_lowercase());
    let profiles = model
        .view
        .page
        .iter()
        .flat_map(|page| &page.profiles)
        .map(|name| format!("profile {name}"));
    let query = Query::new(typed);
    if !model.moving.is_empty() {
        let others = model
            .view
            .page
            .iter()
            .flat_map(|page| &page.profiles)
            .filter(|name| model.moving.iter().any(|job| job.profile != **name));
        return others
            .filter(|name| query.matches(&[name], &[]))
            .map(|name| format!("move-to {name}"))
            .collect();
    }
    let columns = model
        .view
        .page
        .iter()
        .flat_map(|page| &page.table)
        .flat_map(|table| table.columns);
    let sorts = columns
        .filter(|column| typed.starts_with("so") && !column.title.is_empty())
        .map(|column| format!("sort {}", column.title.to_lowercase()));
    let all = views
        .chain(["search TEXT", "profile all"].map(Into::into))
        .chain(profiles)
        .chain(sorts)
        .chain(["help", "quit"].map(Into::into));
    let mut choices: Vec<String> = all.filter(|choice| query.matches(&[choice], &[])).collect();
    choices.sort_by_cached_key(|choice| {
        (
            choice != typed.trim(),
            !choice.starts_with(typed.trim()),
            -query.score(choice),
        )
    });
    choices
}
