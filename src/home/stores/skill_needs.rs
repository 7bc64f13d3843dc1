//! What a skill's front matter says that it needs: an operating system, variables, and files of credentials.

use std::path::{Component, Path};

use itertools::Itertools;

use super::settings::Settings;
use super::*;
use crate::syntax::loose::{self, text};

/// A variable or a file without which Hermes calls a skill not ready.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Need {
    Variable(String),
    File(String),
}

/// `system` is as Python names it.
pub fn runs_on(front_matter: &Value, system: &str) -> bool {
    let fits = |name: &String| match name.to_lowercase().as_str() {
        "macos" => system == "darwin",
        name => system.starts_with(name),
    };
    let listed = loose::texts(&front_matter["platforms"]);
    listed.is_empty() || listed.iter().any(fits)
}

pub fn first_unmet(front_matter: &Value, dir: &ProfileDir, settings: &Settings) -> Option<Need> {
    // Any process has these, and a source of secrets can hold any other.
    let is_set = |name: &String| {
        settings.env.get(name).is_some()
            || ["HOME", "PATH", "USER"].contains(&name.as_str())
            || settings.has_secret_source()
    };
    let is_there = |path: &String| {
        let mut parts = Path::new(path).components();
        parts.all(|part| matches!(part, Component::Normal(_) | Component::CurDir))
            && dir.path(path).is_file()
    };
    let variable = variables(front_matter).into_iter().find(|it| !is_set(it));
    let file = || files(front_matter).find(|path| !is_there(path));
    variable
        .map(Need::Variable)
        .or_else(|| file().map(Need::File))
}

fn list_or_record(value: &Value) -> &[Value] {
    match value {
        Value::Array(items) => items,
        Value::Object(_) => std::slice::from_ref(value),
        _ => &[],
    }
}

/// They can be declared in three places. The first mention of a name says whether it is optional.
fn variables(front_matter: &Value) -> Vec<String> {
    let mut declared: Vec<(Option<String>, bool)> = Vec::new();
    for entry in list_or_record(&front_matter["required_environment_variables"]) {
        let names = [entry, &entry["name"], &entry["env_var"]];
        let is_optional = loose::truthy(&entry["optional"]);
        declared.push((names.into_iter().find_map(text), is_optional));
    }
    let secrets = list_or_record(&front_matter["setup"]["collect_secrets"]);
    declared.extend(secrets.iter().map(|it| (text(&it["env_var"]), false)));
    let older = loose::texts(&front_matter["prerequisites"]["env_vars"]);
    declared.extend(older.into_iter().map(|name| (Some(name), false)));

    let is_a_name = |name: &String| {
        !name.starts_with(|letter: char| letter.is_ascii_digit())
            && name
                .chars()
                .all(|it| it.is_ascii_alphanumeric() || it == '_')
    };
    let first_mentions = declared.into_iter().unique_by(|(name, _)| name.clone());
    let required = first_mentions.filter(|(_, is_optional)| !is_optional);
    required
        .filter_map(|(name, _)| name)
        .filter(is_a_name)
        .collect()
}

fn files(front_matter: &Value) -> impl Iterator<Item = String> {
    let entries = front_matter["required_credential_files"].as_array();
    entries.into_iter().flatten().filter_map(|entry| {
        [entry, &entry["path"], &entry["name"]]
            .into_iter()
            .find_map(text)
    })
}
