//! The keys that lead to a value in `config.yaml`.
//!
//! Joined with dots they are ambiguous, since a model's name may hold a dot and a chat's id may be a number.

use itertools::Itertools;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::{Document, loose};

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(untagged)]
pub enum Key {
    Text(String),
    /// It stands without quotes, and YAML reads it as something else than text, such as a number.
    Bare {
        bare: String,
    },
}

impl Key {
    pub fn text(&self) -> &str {
        match self {
            Self::Text(text) | Self::Bare { bare: text } => text,
        }
    }
}

#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct ConfigPath(pub Vec<Key>);

impl ConfigPath {
    /// A path is stored with dots where that loses nothing, and otherwise as a JSON list.
    pub fn from_stored(stored: &str) -> Self {
        let dotted = |_| stored.split('.').map(|key| Key::Text(key.into())).collect();
        Self(serde_json::from_str(stored).unwrap_or_else(dotted))
    }

    pub fn to_stored(&self) -> String {
        if self.is_plain() {
            self.to_string()
        } else {
            serde_json::json!(self.0).to_string()
        }
    }

    /// Whether its dotted form gives it back.
    pub fn is_plain(&self) -> bool {
        Self::from_stored(&self.to_string()) == *self
    }

    pub fn texts(&self) -> Vec<&str> {
        self.0.iter().map(Key::text).collect()
    }

    pub fn value_in<'a>(&self, config: &'a Value) -> &'a Value {
        self.0.iter().fold(config, |value, key| &value[key.text()])
    }

    /// The path of every value that is not a section.
    pub fn all_in(config: &Document) -> Vec<Self> {
        let mut paths = Vec::new();
        Self::default().gather(&config.value, config, &mut paths);
        paths
    }

    fn gather(&self, section: &Value, config: &Document, paths: &mut Vec<Self>) {
        for (text, value) in loose::members(section) {
            let mut texts: Vec<String> = self.texts().into_iter().map(Into::into).collect();
            texts.push(text.clone());
            let mut path = self.clone();
            path.0.push(if config.bare_keys.contains(&texts) {
                Key::Bare { bare: text.clone() }
            } else {
                Key::Text(text.clone())
            });
            if value.is_object() {
                path.gather(value, config, paths);
            } else {
                paths.push(path);
            }
        }
    }
}

/// The name that people are shown.
impl std::fmt::Display for ConfigPath {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.0.iter().map(Key::text).format(".").fmt(out)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_stored_path_keeps_its_dots_and_its_numbers() {
        let text = "agent: {turns: 1}\nmodels: {glm-5.3: 2}\nchats: {12: a, '34': b}\n";
        let config = crate::syntax::yaml::parse(text).unwrap();
        let paths = ConfigPath::all_in(&config);
        let stored: Vec<String> = paths.iter().map(ConfigPath::to_stored).collect();
        assert_eq!(
            stored,
            [
                "agent.turns",
                r#"["models","glm-5.3"]"#,
                r#"["chats",{"bare":"12"}]"#,
                "chats.34"
            ]
        );
        for (path, stored) in paths.iter().zip(&stored) {
            assert_eq!(ConfigPath::from_stored(stored), *path);
            assert!(!path.value_in(&config.value).is_null());
        }
    }
}
