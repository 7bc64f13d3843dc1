//! Values of `config.yaml` keys, in a form that can be compared, hashed and stored without their secrets.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Refusal, Result};
use crate::home::Store;
use crate::model::sealed::{seal, without_digests};
use crate::syntax::config_path::ConfigPath;

/// Stored paths and their values, each secret replaced by its digest. Null means absent.
pub type Sealed = BTreeMap<String, Value>;

/// Values to write. They may hold a secret (when an overwrite is undone), so they print and serialise sealed.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct ConfigValues(pub BTreeMap<String, Value>);

impl ConfigValues {
    pub fn sealed(&self) -> Sealed {
        self.0
            .iter()
            .map(|(path, value)| (path.clone(), seal(path, value.clone())))
            .collect()
    }

    /// The values at these keys of a config.
    pub fn at<'a>(config: &Value, paths: impl IntoIterator<Item = &'a String>) -> Self {
        let value = |path: &str| match &config["model"] {
            // `model` may be just the model's name.
            name @ Value::String(_) if path == "model.default" => name.clone(),
            _ => ConfigPath::from_stored(path).value_in(config).clone(),
        };
        let entry = |path: &String| (path.clone(), value(path));
        Self(paths.into_iter().map(entry).collect())
    }

    pub fn live<'a>(store: &Store, paths: impl IntoIterator<Item = &'a String>) -> Result<Sealed> {
        match store.settings().config.problem() {
            Some(problem) => Err(Refusal::Unreadable(problem.clone())),
            None => Ok(Self::at(store.settings().root(), paths).sealed()),
        }
    }
}

impl Serialize for ConfigValues {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.sealed().serialize(out)
    }
}

impl std::fmt::Debug for ConfigValues {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.sealed().fmt(out)
    }
}

/// A stored path for people.
pub fn name_of_setting(stored: &str) -> String {
    ConfigPath::from_stored(stored).to_string()
}

/// A sealed value for people: JSON, so that `"off"` and `false` look different.
pub fn show(sealed: &Value) -> Option<String> {
    (!sealed.is_null()).then(|| without_digests(&sealed.to_string()))
}
