//! The commands of the palette.

use std::cmp::Reverse;

use super::{Model, Place};
use crate::text::query::closeness;

/// The palette's commands that fit what was typed, best first.
pub fn palette_choices(model: &Model, typed: &str) -> Vec<String> {
    if typed.starts_with("search ") {
        return vec![typed.into()];
    }
    let views = Place::named().map(|(name, _)| name.to_lowercase());
    let profiles = model
        .view
        .page
        .iter()
        .flat_map(|page| &page.profiles)
        .map(|name| format!("profile {name}"));

    if !model.moving.is_empty() {
        let all = model.view.page.iter().flat_map(|page| &page.profiles);
        let others = all.filter(|name| model.moving.iter().any(|job| job.profile != **name));
        return others
            .filter(|name| closeness(name, typed).is_some())
            .map(|name| format!("move-to {name}"))
            .collect();
    }
    let columns = model.view.columns().iter();
    let mut sorts = Vec::new();
    if typed.starts_with("so") {
        let titles = columns
            .map(|heading| heading.extent.title)
            .filter(|title| !title.is_empty());
        sorts.extend(titles.map(|title| format!("sort {}", title.to_lowercase())));
    }
    let all = views
        .chain(["search TEXT", "profile all"].map(Into::into))
        .chain(profiles)
        .chain(sorts)
        .chain(["help", "quit"].map(Into::into));
    let mut choices: Vec<String> = all
        .filter(|choice| closeness(choice, typed).is_some())
        .collect();
    choices.sort_by_cached_key(|choice| {
        (
            choice != typed.trim(),
            !choice.starts_with(typed.trim()),
            Reverse(closeness(choice, typed)),
        )
    });
    choices
}
