//! The commands of the palette.

use std::cmp::Reverse;

use super::{KeyAction, actions};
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
        .chain(named_actions(model).map(|(name, _)| name.into()))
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

/// What can be done here, but for what has the name of a screen or of another command.
fn named_actions(model: &Model) -> impl Iterator<Item = (&'static str, KeyAction)> {
    let offered = actions::available(model)
        .into_iter()
        .map(|offer| (actions::name_of(offer), offer.action));
    let is_taken = |name: &str| {
        name == "search" || Place::named().any(|(screen, _)| screen.eq_ignore_ascii_case(name))
    };
    offered
        .chain([("apply", KeyAction::Apply)])
        .filter(move |(name, _)| !is_taken(name))
}

pub fn action_named(model: &Model, command: &str) -> Option<KeyAction> {
    named_actions(model)
        .find(|(name, _)| *name == command)
        .map(|(_, action)| action)
}
