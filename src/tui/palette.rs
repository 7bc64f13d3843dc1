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
    let all = views
        .chain(["search TEXT", "profile all"].map(Into::into))
        .chain(profiles)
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
