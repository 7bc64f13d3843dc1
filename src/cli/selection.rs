//! `--where` and `--sort`, for every command that lists.

use crate::model::error::{Error, Result};
use crate::model::filter::{Facet, Facets, Filter};
use crate::model::order::SortKey;
use crate::model::time::Time;
use crate::text::query::Query;
use crate::text::suggestion;
use clap::Args;
use serde_json::Value;

/// A table's column, and the JSON fields that it can stand for.
const COLUMNS: [(&str, &[&str]); 20] = [
    ("job", &["name", "job_name"]),
    ("name", &["job_name"]),
    ("last", &["last_run_at"]),
    ("next", &["next_run_at"]),
    ("fired", &["claimed_at", "fired_at"]),
    ("took", &["duration_seconds"]),
    ("duration", &["duration_seconds"]),
    ("cost", &["cost_usd"]),
    ("started", &["started_at"]),
    ("ended", &["ended_at"]),
    ("created", &["created_at"]),
    ("deleted", &["deleted_at"]),
    ("due", &["due_at"]),
    ("when", &["at", "timestamp"]),
    ("session", &["session_id"]),
    ("chat", &["chat_id"]),
    ("msgs", &["messages"]),
    ("state", &["current"]),
    ("profile", &["name"]),
    ("month", &["projected_usd"]),
];

#[derive(Clone, Debug, Default, Args)]
pub struct Selection {
    /// Only what fits: text, and terms such as model:, provider:, profile:, state:, deliver:, verdict: and since:3d
    #[arg(long = "where", value_name = "FILTER", allow_hyphen_values = true)]
    filter: Option<String>,
    /// A column or a JSON field, rising; with - before it, falling
    #[arg(long, value_name = "FIELD", allow_hyphen_values = true)]
    sort: Option<String>,
}

/// A selection that has been checked against the fields of its list.
pub struct Selector {
    pub filter: Filter,
    query: Query,
    sort: Option<String>,
}

impl Selection {
    pub fn of(self, known: &[Facet], now: Time) -> Result<Selector> {
        Ok(Selector {
            sort: self.sort,
            ..Selector::new(self.filter.as_deref().unwrap_or_default(), known, now)?
        })
    }
}

impl Selector {
    pub fn new(typed: &str, known: &[Facet], now: Time) -> Result<Self> {
        let filter = Filter::parse(typed, known, now)?;
        Ok(Self {
            query: Query::new(&filter.text),
            filter,
            sort: None,
        })
    }

    pub fn sorting_only(self) -> Self {
        Self {
            filter: Filter::default(),
            query: Query::new(""),
            sort: self.sort,
        }
    }

    pub fn narrows(&self) -> bool {
        self.filter.has_terms() || !self.query.is_empty()
    }

    pub fn is_idle(&self) -> bool {
        !self.narrows() && self.sort.is_none()
    }

    pub fn admits(&self, facets: impl FnOnce() -> Facets) -> bool {
        !self.narrows() || {
            let facets = facets();
            self.filter.admits(&facets) && facets.has_text(&self.query)
        }
    }

    /// The items that fit, in order. `json` is an item as `--json` prints it.
    pub fn pick<T>(
        &self,
        items: impl IntoIterator<Item = T>,
        facets: impl Fn(&T) -> Facets,
        json: impl Fn(&T) -> Value,
    ) -> Result<Vec<T>> {
        let fitting = items
            .into_iter()
            .filter(|item| self.admits(|| facets(item)));
        let Some(sort) = self.sort.as_deref().map(str::to_lowercase) else {
            return Ok(fitting.collect());
        };
        let field = sort
            .trim_start_matches('-')
            .trim_end_matches(":desc")
            .trim_end_matches(":asc");
        let is_descending = sort.starts_with('-') || sort.ends_with(":desc");
        let mut keyed = fitting
            .map(|item| Ok((sort_key(&json(&item), field)?, item)))
            .collect::<Result<Vec<_>>>()?;
        keyed.sort_by(|a, b| a.0.compare(&b.0, is_descending));
        Ok(keyed.into_iter().map(|(_, item)| item).collect())
    }

    /// The same for a long list that is read in pages, with how many fit. Where nothing is selected, only the
    /// first `limit` are read, as they are printed.
    pub fn pick_paged<'a, S, T: 'a>(
        &self,
        stubs: &'a [S],
        limit: usize,
        read: impl Fn(&'a [S]) -> Vec<T> + 'a,
        facets: impl Fn(&T) -> Facets,
        json: impl Fn(&T) -> Value,
    ) -> Result<(Box<dyn Iterator<Item = T> + 'a>, usize)> {
        let page = crate::cli::context::PAGE / 4;
        if self.is_idle() {
            return Ok((
                Box::new(stubs[..limit.min(stubs.len())].chunks(page).flat_map(read)),
                stubs.len(),
            ));
        }
        let picked = self.pick(stubs.chunks(page).flat_map(read), facets, json)?;
        let total = picked.len();
        Ok((Box::new(picked.into_iter().take(limit)), total))
    }
}

fn sort_key(item: &Value, field: &str) -> Result<SortKey> {
    let meanings = COLUMNS
        .iter()
        .filter(|(column, _)| *column == field)
        .flat_map(|(_, fields)| fields.iter().copied());
    let found = std::iter::once(field).chain(meanings).find_map(|name| {
        item.get(name)
            .or(item["usage"].get(name))
            .or(item["record"].get(name))
    });
    Ok(match found {
        Some(Value::Null) => SortKey::Missing,
        Some(Value::Number(number)) => number.as_f64().into(),
        Some(Value::Array(items)) => SortKey::Number(items.len() as f64),
        Some(Value::String(text)) => text.parse::<jiff::Timestamp>().map_or_else(
            |_| SortKey::of_text(text),
            |at| SortKey::Number(at.as_microsecond() as f64),
        ),
        Some(other) => SortKey::of_text(&other.to_string()),
        None => {
            let known: Vec<&str> = [item, &item["usage"]]
                .into_iter()
                .filter_map(Value::as_object)
                .flatten()
                .filter(|(_, value)| !value.is_object())
                .map(|(name, _)| name.as_str())
                .collect();
            return Err(Error::usage(format!(
                "there is no field \"{field}\" to sort by{}",
                suggestion(field, known.iter().copied())
            ))
            .hint(format!("The fields are {}.", known.join(", "))));
        }
    })
}
