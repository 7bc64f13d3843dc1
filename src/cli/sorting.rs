//! `--sort`: by a column, as on the screen, or by a field of the JSON.

use itertools::{Itertools, chain};
use serde_json::{Value, json};

use crate::lists::{Heading, Printed, Scene};
use crate::model::{Error, Result, SortKey};
use crate::syntax::loose::members;
use crate::text::suggestion;

/// Short names that stand for JSON fields, in a list that has no column so called.
const SHORT_NAMES: [(&str, &[&str]); 14] = [
    ("job", &["name", "job_name"]),
    ("name", &["job_name"]),
    ("last", &["last_run_at"]),
    ("next", &["next_run_at"]),
    ("duration", &["duration_seconds"]),
    ("cost", &["cost_usd"]),
    ("started", &["started_at"]),
    ("ended", &["ended_at"]),
    ("created", &["created_at"]),
    ("when", &["at", "timestamp"]),
    ("session", &["session_id"]),
    ("chat", &["chat_id"]),
    ("msgs", &["messages"]),
    ("state", &["current"]),
];

pub struct Sorting {
    field: String,
    pub is_descending: bool,
    column: Option<usize>,
    /// Items differ in their JSON fields, so one is unknown only if no item has it.
    was_found: bool,
    fields_seen: Vec<String>,
}

impl Sorting {
    pub fn parse<T: Printed>(typed: &str) -> Self {
        let typed = typed.to_lowercase();
        let field = typed
            .trim_start_matches('-')
            .trim_end_matches(":desc")
            .trim_end_matches(":asc");
        // The cost of a job is a column, but is no field of its JSON.
        let title = if field == "cost_usd" { "cost" } else { field };
        let column = T::COLUMNS
            .iter()
            .position(|column| column.heading.is_called(title));
        Self {
            field: field.into(),
            is_descending: typed.starts_with('-') || typed.ends_with(":desc"),
            column,
            was_found: column.is_some(),
            fields_seen: Vec::new(),
        }
    }

    pub fn key<T: Printed>(&mut self, item: &T, scene: &Scene<'_>) -> SortKey {
        if let Some(column) = self.column {
            return (T::COLUMNS[column].cell)(item, scene).sort_key();
        }
        let json = json!(item.json(scene));
        let meanings = SHORT_NAMES
            .iter()
            .filter(|(short, _)| *short == self.field)
            .flat_map(|(_, fields)| fields.iter().copied());
        let value_of = |name: &str| {
            json.get(name)
                .or(json["usage"].get(name))
                .or(json["record"].get(name))
        };
        let Some(value) = [&*self.field]
            .into_iter()
            .chain(meanings)
            .find_map(value_of)
        else {
            let fields = members(&json)
                .chain(members(&json["usage"]))
                .filter(|(_, value)| !value.is_object());
            self.fields_seen = fields.map(|(name, _)| name.clone()).collect();
            return SortKey::Missing;
        };
        self.was_found = true;
        match value {
            Value::Null => SortKey::Missing,
            Value::Number(number) => number.as_f64().into(),
            Value::Array(items) => SortKey::Number(items.len() as f64),
            Value::String(text) => match text.parse::<jiff::Timestamp>() {
                Ok(at) => SortKey::Number(at.as_microsecond() as f64),
                Err(_) => SortKey::of_text(text),
            },
            Value::Bool(_) | Value::Object(_) => SortKey::of_text(&value.to_string()),
        }
    }

    /// Once every item has been given its key.
    pub fn require_known<T: Printed>(&self) -> Result<()> {
        if self.was_found || self.fields_seen.is_empty() {
            return Ok(());
        }
        let known = chain(column_names::<T>(), self.fields_seen.clone())
            .unique()
            .collect_vec();
        let guess = suggestion(&self.field, known.iter().map(String::as_str));
        Err(Error::usage(format!(
            "there is no field \"{}\" to sort by{guess}",
            self.field
        ))
        .hint(format!("The fields are {}.", known.join(", "))))
    }
}

pub fn column_names<T: Printed>() -> Vec<String> {
    T::headings()
        .iter()
        .map(Heading::name)
        .filter(|name| !name.is_empty())
        .collect()
}
