//! How many tokens a model takes, where the config says so or Hermes has found it out.

use super::settings::Settings;
use super::*;
use crate::syntax::loose::{members, number};

/// Hermes rebuilds this file, so one that cannot be read only leaves the limit unknown.
const CACHE: &str = "context_length_cache.yaml";

pub fn of_model(dir: &ProfileDir, settings: &Settings, model: &str) -> Option<u64> {
    let length = |value: &Value| number(value).filter(|it| *it >= 1.0).map(|it| it as u64);
    if settings.default_model().as_deref() == Some(model)
        && let Some(limit) = length(settings.get("model.context_length"))
    {
        return Some(limit);
    }
    let listed = settings
        .get("custom_providers")
        .as_array()
        .into_iter()
        .flatten();
    let named = members(settings.get("providers")).map(|(_, provider)| provider);
    let configured = listed
        .chain(named)
        .find_map(|provider| length(&provider["models"][model]["context_length"]));
    configured.or_else(|| {
        let cache = dir.yaml(StoreKind::Settings, CACHE).into_present()?;
        // A key is MODEL@ADDRESS. Where addresses disagree, it is not known which one the chat uses.
        let of_this_model = members(&cache.value["context_lengths"]).filter(|(key, _)| {
            key.strip_prefix(model)
                .is_some_and(|it| it.starts_with('@'))
        });
        let limits: Vec<u64> = of_this_model.filter_map(|(_, it)| length(it)).collect();
        limits
            .iter()
            .all(|it| *it == limits[0])
            .then(|| limits.first().copied())?
    })
}
