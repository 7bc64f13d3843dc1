//! A change to the model that a profile's chats and unpinned jobs use.

use itertools::Itertools;
use serde_json::Value;

use super::{Change, ConfigValues, Refusal, Result, Sealed};
use crate::home::stores::settings::Settings;
use crate::home::{Reader, Store};
use crate::model::{Job, ProfileName};
use crate::query::bindings;
use crate::text::plural;

const MODEL: &str = "model.default";
const PROVIDER: &str = "model.provider";
const CRON_MODEL: &str = "cron.model";

/// `None` leaves a setting alone, and an empty text removes it.
#[derive(Clone, Debug, Default)]
pub struct Models {
    pub model: Option<String>,
    pub provider: Option<String>,
    pub cron_model: Option<String>,
}

impl Models {
    pub fn of(settings: &Settings) -> Self {
        Self {
            model: settings.default_model(),
            provider: settings.text(PROVIDER),
            cron_model: settings.text(CRON_MODEL),
        }
    }

    /// The change that gives a profile these, if its config still holds what was `seen`.
    pub fn change(&self, profile: &ProfileName, seen: &Sealed) -> Result<Change> {
        let mut values = Sealed::new();
        for (path, typed) in [
            (MODEL, &self.model),
            (PROVIDER, &self.provider),
            (CRON_MODEL, &self.cron_model),
        ] {
            match typed.as_deref().map(str::trim) {
                None => {}
                Some("") if path == MODEL => {
                    return Err(Refusal::invalid("a profile needs a default model"));
                }
                Some("") => drop(values.insert(path.into(), Value::Null)),
                Some(name) if name.contains(char::is_control) => {
                    return Err(Refusal::invalid(format!("{path} is a name on one line")));
                }
                Some(name) => drop(values.insert(path.into(), name.into())),
            }
        }
        // `model` may be just the model's name, which the section that replaces it must keep.
        if values.contains_key(PROVIDER) && !seen[MODEL].is_null() {
            values
                .entry(MODEL.into())
                .or_insert_with(|| seen[MODEL].clone());
        }
        let seen = values
            .keys()
            .map(|path| (path.clone(), seen[path].clone()))
            .collect();
        Ok(Change::Configure {
            profile: profile.clone(),
            seen,
            values,
        })
    }
}

/// What [`Models::change`] takes as seen.
pub fn seen_in(store: &Store) -> Result<Sealed> {
    ConfigValues::live(store, &[MODEL, PROVIDER, CRON_MODEL].map(String::from))
}

/// Which jobs and chats will follow a change of these settings, and which will not.
pub fn followers(reader: &Reader, store: &Store, changed: &Sealed) -> Vec<String> {
    let changes = |path| changed.contains_key(path);
    if ![MODEL, PROVIDER, CRON_MODEL].into_iter().any(changes) {
        return Vec::new();
    }
    let has_cron_model = changed
        .get(CRON_MODEL)
        .map_or(store.settings().text(CRON_MODEL).is_some(), |value| {
            !value.is_null()
        });
    let follows = |job: &&Job| {
        let takes_model =
            job.model.pin.is_none() && (changes(CRON_MODEL) || changes(MODEL) && !has_cron_model);
        let takes_provider = job.provider.pin.is_none()
            && changes(PROVIDER)
            && store.settings().text("cron.model_provider").is_none();
        takes_model || takes_provider
    };
    let jobs = store
        .jobs()
        .jobs
        .iter()
        .filter(|job| !job.no_agent && !job.is_completed());
    let (following, staying): (Vec<&Job>, Vec<&Job>) = jobs.partition(follows);
    let names = |jobs: &[&Job]| jobs.iter().map(|job| &job.name).join(", ");
    let mut sentences = Vec::new();
    if !following.is_empty() {
        sentences.push(format!(
            "{} will follow: {}",
            plural(following.len(), "job"),
            names(&following)
        ));
        if store.release().guards_model_drift && !has_cron_model {
            sentences.push("this Hermes skips a job whose default model has changed, until the job is pinned or edited".into());
        }
    }
    if !staying.is_empty() {
        sentences.push(format!(
            "{} will not, being pinned or on cron.model: {}",
            plural(staying.len(), "job"),
            names(&staying)
        ));
    }
    if changes(MODEL) || changes(PROVIDER) {
        let listed = bindings::listed(reader);
        let own = listed
            .iter()
            .filter(|binding| binding.current && binding.profile == store.dir.name);
        let chats: Vec<String> = own
            .filter_map(|binding| Some(binding.surface()?.to_string()))
            .unique()
            .collect();
        if !chats.is_empty() {
            sentences.push(format!(
                "{} will follow: {}",
                plural(chats.len(), "chat"),
                chats.join(", ")
            ));
        }
    }
    sentences
}
