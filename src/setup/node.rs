//! A place in a setup file, which can read its value forgivingly and say where a fault is.

use itertools::Itertools;
use serde_json::Value;

use crate::model::Result;
use crate::syntax::{Document, KeyPath, loose};
use crate::text::suggestion;

/// What is wrong in a setup, and where.
#[derive(Clone, Debug, PartialEq, thiserror::Error)]
#[error("{file}:{line}: {}{what}", if field.is_empty() { String::new() } else { format!("{field}: ") })]
pub struct SetupFault {
    pub file: String,
    pub line: usize,
    /// Its dotted path, which is empty for the file as a whole.
    pub field: String,
    pub what: String,
}

/// A fault serialises as its message, which a plan's hash covers.
impl serde::Serialize for SetupFault {
    fn serialize<S: serde::Serializer>(&self, out: S) -> Result<S::Ok, S::Error> {
        out.collect_str(self)
    }
}

#[derive(Clone)]
pub struct Node<'a> {
    file: &'a str,
    document: &'a Document,
    path: KeyPath,
    pub value: &'a Value,
}

impl<'a> Node<'a> {
    pub fn root(file: &'a str, document: &'a Document) -> Self {
        Self {
            file,
            document,
            path: Vec::new(),
            value: &document.value,
        }
    }

    /// The same place, holding its value with the parameters filled in.
    pub fn with_value(&self, value: &'a Value) -> Self {
        Self {
            value,
            ..self.clone()
        }
    }

    pub fn get(&self, key: &str) -> Self {
        let value = key
            .parse::<usize>()
            .ok()
            .and_then(|index| self.value.get(index))
            .unwrap_or(&self.value[key]);
        Self {
            path: [&self.path[..], &[key.to_owned()]].concat(),
            value,
            file: self.file,
            document: self.document,
        }
    }

    pub fn is_absent(&self) -> bool {
        self.value.is_null()
    }

    pub fn fault(&self, what: &str) -> SetupFault {
        SetupFault {
            file: self.file.into(),
            line: self.document.line_of(&self.path),
            field: self.path.join("."),
            what: what.into(),
        }
    }

    pub fn entries(&self) -> Result<Vec<(&'a str, Self)>, SetupFault> {
        match self.value {
            Value::Object(map) => Ok(map
                .keys()
                .map(|key| (key.as_str(), self.get(key)))
                .collect()),
            Value::Null => Ok(Vec::new()),
            _ => Err(self.fault("must be a map")),
        }
    }

    pub fn items(&self) -> Result<Vec<Self>, SetupFault> {
        match self.value {
            Value::Array(items) => Ok((0..items.len())
                .map(|index| self.get(&index.to_string()))
                .collect()),
            Value::Null => Ok(Vec::new()),
            _ => Err(self.fault("must be a list")),
        }
    }

    /// Refuses any key of this map that is not known.
    pub fn only(&self, known: &[&str]) -> Result<(), SetupFault> {
        let unknown = self
            .entries()?
            .into_iter()
            .find(|(key, _)| !known.contains(key));
        let Some((key, node)) = unknown else {
            return Ok(());
        };
        let mut help = suggestion(key, known.iter().copied());
        if help.is_empty() {
            help = format!("; the fields here are {}", known.join(", "));
        }
        Err(node.fault(&format!("unknown field{help}")))
    }

    /// Refuses a bare YAML word, here or below, that YAML 1.1 and 1.2 read differently.
    pub fn unambiguous(&self) -> Result<(), SetupFault> {
        let Some((path, word)) = self
            .document
            .ambiguous
            .iter()
            .find(|(path, _)| path.starts_with(&self.path))
        else {
            return Ok(());
        };
        let read_as = Some(crate::syntax::yaml::resolve(word)).filter(|value| !value.is_string());
        let read_as = read_as.map_or("a finite number".into(), |value| value.to_string());
        let node = Self {
            path: path.clone(),
            ..self.clone()
        };
        Err(node.fault(&format!(
            "a bare {word} is ambiguous: write \"{word}\" for the text, or {read_as} for the value"
        )))
    }

    pub fn text(&self) -> Result<Option<String>, SetupFault> {
        self.unambiguous()?;
        match self.value {
            Value::Null | Value::String(_) | Value::Number(_) => Ok(loose::text(self.value)),
            _ => Err(self.fault("must be text")),
        }
    }

    pub fn required_text(&self) -> Result<String, SetupFault> {
        self.text()?.ok_or_else(|| self.fault("is required"))
    }

    /// A list of texts, or one.
    pub fn texts(&self) -> Result<Vec<String>, SetupFault> {
        let items = if self.value.is_array() {
            self.items()?
        } else {
            vec![self.clone()]
        };
        items
            .iter()
            .filter_map(|item| item.text().transpose())
            .collect()
    }

    pub fn flag(&self) -> Result<Option<bool>, SetupFault> {
        match loose::text(self.value)
            .map(|word| word.to_lowercase())
            .as_deref()
        {
            None if self.is_absent() => Ok(None),
            Some("true" | "yes" | "on") => Ok(Some(true)),
            Some("false" | "no" | "off") => Ok(Some(false)),
            _ => Err(self.fault("must be true or false")),
        }
    }

    /// A whole number from 1 up, also as text, which is what a parameter gives.
    pub fn whole(&self) -> Result<Option<u64>, SetupFault> {
        self.unambiguous()?;
        // "1.000" is a thousand in half the world.
        let plain = self.value.as_str().is_none_or(|text| !text.contains('.'));
        match loose::number(self.value) {
            None if self.is_absent() => Ok(None),
            Some(number) if number >= 1.0 && number.fract() == 0.0 && plain => {
                Ok(Some(number as u64))
            }
            _ => Err(self.fault("must be a whole number, 1 or more")),
        }
    }

    pub fn choice<T: Copy>(&self, choices: &[(&str, T)]) -> Result<T, SetupFault> {
        let words = choices.iter().map(|(word, _)| *word);
        let word = self.text()?.unwrap_or_default();
        let found = choices
            .iter()
            .find(|(choice, _)| choice.eq_ignore_ascii_case(&word))
            .map(|(_, value)| *value);
        found.ok_or_else(|| {
            let all = words.clone().join(", ");
            self.fault(&format!("must be one of {all}{}", suggestion(&word, words)))
        })
    }
}

/// A declaration, or why its row is refused.
pub type Checked<T> = Result<T, SetupFault>;
