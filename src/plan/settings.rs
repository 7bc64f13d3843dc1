//! Values of `config.yaml` keys, in a form that can be compared, hashed and stored without their secrets.

use crate::home::Store;
use crate::model::digest::sha256;
use crate::plan::refusal::Refusal;
use crate::syntax::loose;
use crate::text::inline::visit_inline;
use crate::text::secret::MASK;
use serde::{Deserialize, Serialize};
use serde_json::Value;
use std::collections::BTreeMap;

const DIGEST: &str = "secret-sha256:";

/// Dotted keys and their values, each secret replaced by its digest. Null means absent.
pub type Sealed = BTreeMap<String, Value>;

/// Values to write. They may hold a secret (when an overwrite is undone), so they print and serialise sealed.
#[derive(Clone, PartialEq, Deserialize)]
#[serde(transparent)]
pub struct Values(pub BTreeMap<String, Value>);

impl Values {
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
            _ => loose::at(config, path).clone(),
        };
        Self(
            paths
                .into_iter()
                .map(|path| (path.clone(), value(path)))
                .collect(),
        )
    }

    pub fn live<'a>(
        store: &Store,
        paths: impl IntoIterator<Item = &'a String>,
    ) -> Result<Sealed, Refusal> {
        match store.settings().config.problem() {
            Some(problem) => Err(Refusal::Unreadable(problem.clone())),
            None => Ok(Self::at(store.settings().root(), paths).sealed()),
        }
    }
}

impl Serialize for Values {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        self.sealed().serialize(out)
    }
}

impl std::fmt::Debug for Values {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.sealed().fmt(out)
    }
}

fn seal(path: &str, mut value: Value) -> Value {
    visit_inline(
        &mut value,
        &mut path.split('.').map(Into::into).collect(),
        &mut |_, secret| {
            if !loose::show(secret).starts_with(DIGEST) {
                *secret = format!("{DIGEST}{}", sha256(loose::show(secret))).into();
            }
        },
    );
    value
}

/// A sealed value for people: JSON, so that `"off"` and `false` look different.
pub fn show(sealed: &Value) -> Option<String> {
    let text = Some(sealed).filter(|value| !value.is_null())?.to_string();
    let mut parts = text.split(DIGEST);
    let first = parts.next().unwrap_or_default().to_owned();
    Some(parts.fold(first, |shown, part| {
        shown + MASK + part.get(64..).unwrap_or_default()
    }))
}
