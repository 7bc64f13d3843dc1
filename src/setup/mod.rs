//! The setup file: what an operator declares for each profile.
//!
//! A fault in the file as a whole is an error. A fault in one job or unit stays with that entry,
//! so that it refuses one row.

pub mod describe;
mod jobs;
mod node;
mod parameters;
pub mod units;

use std::collections::BTreeMap;

use serde::Serialize;

use crate::model::{Error, ProfileName, Result};
use crate::setup::node::Checked;
use crate::syntax::{self, Document};
use crate::text::suggestion;
use node::{Node, SetupFault};

pub use jobs::{DeclaredJob, is_key};

pub const SCHEMA: &str = include_str!("../../assets/setup.schema.json");
const VERSION: u64 = 1;
const WRAPPER_KEYS: [&str; 4] = ["$schema", "harness", "agents", "profiles"];
const PACKAGE_KEYS: [&str; 8] = [
    "$schema",
    "schema_version",
    "parameters",
    "jobs",
    "moved",
    "removed",
    "inference",
    "extensions",
];

#[derive(Clone, Debug, Default, Serialize)]
pub struct Setup {
    /// As the operator named it. A plan's hash does not depend on it.
    #[serde(skip)]
    pub file: String,
    pub profiles: BTreeMap<ProfileName, Package>,
}

#[derive(Clone, Debug, Default, Serialize)]
pub struct Package {
    pub jobs: BTreeMap<String, Checked<DeclaredJob>>,
    pub units: BTreeMap<String, Checked<units::Unit>>,
    pub moved: Vec<(String, String)>,
    pub removed: BTreeMap<String, Removal>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
pub enum Removal {
    Forget,
    Pause,
    Delete,
}

pub struct ParseOptions<'a> {
    /// The file's name, for messages and to tell its format.
    pub file: &'a str,
    pub parameters: &'a [(String, String)],
    /// The one profile wanted; a bare package is for this one, else for the root.
    pub scope: Option<&'a ProfileName>,
}

impl Setup {
    pub fn parse(bytes: &[u8], options: &ParseOptions<'_>) -> Result<Self> {
        let fault = |fault: SetupFault| {
            Error::failed(fault.to_string())
                .hint("Nothing was written. Mend the setup; `steward schema` describes it.")
        };
        let document = read(bytes, options.file).map_err(|error| {
            fault(SetupFault {
                file: options.file.into(),
                line: error.line,
                field: String::new(),
                what: error.message,
            })
        })?;
        let root = Node::root(options.file, &document);
        let packages = packages(&root, &document, options.scope).map_err(fault)?;
        let declared: Vec<&str> = packages
            .iter()
            .flat_map(|(_, node)| crate::syntax::loose::members(&node.value["parameters"]))
            .map(|(name, _)| name.as_str())
            .collect();
        if let Some((name, _)) = options
            .parameters
            .iter()
            .find(|(name, _)| !declared.contains(&name.as_str()))
        {
            let guess = suggestion(name, declared);
            let why = format!("{} declares no parameter \"{name}\"{guess}", options.file);
            return Err(Error::usage(why));
        }
        let wanted = packages
            .into_iter()
            .filter(|(profile, _)| options.scope.is_none_or(|scope| scope == profile));
        let resolved = wanted.map(|(profile, node)| {
            let value = parameters::resolve(&node, options.parameters)?;
            Ok((profile, package(&node.with_value(&value))?))
        });
        Ok(Self {
            file: options.file.into(),
            profiles: resolved
                .collect::<std::result::Result<_, SetupFault>>()
                .map_err(fault)?,
        })
    }
}

fn read(bytes: &[u8], file: &str) -> std::result::Result<Document, syntax::SyntaxError> {
    let text = syntax::from_editor(bytes)?
        .replace("\r\n", "\n")
        .replace('\r', "\n");
    let text = text.trim_start_matches('\u{feff}').trim_end_matches('\x1a');
    let extension = file.rsplit('.').next().unwrap_or_default().to_lowercase();
    let is_json = extension == "json"
        || !matches!(extension.as_str(), "yaml" | "yml") && text.trim_start().starts_with('{');
    if is_json {
        syntax::json::parse_with_lines(text)
    } else {
        syntax::yaml::parse(text)
    }
}

fn packages<'a>(
    root: &Node<'a>,
    document: &Document,
    scope: Option<&ProfileName>,
) -> std::result::Result<Vec<(ProfileName, Node<'a>)>, SetupFault> {
    if let Some((path, _)) = document.duplicates.first() {
        return Err(path
            .iter()
            .fold(root.clone(), |node, key| node.get(key))
            .fault("is given twice; keep one"));
    }
    // NaN reads as null, which would silently clear a setting.
    if document.lossy {
        return Err(root
            .fault("it holds NaN, Infinity, a huge number or half a character; mend that value"));
    }
    if !root.value.is_object() {
        return Err(
            root.fault("a setup is a map with \"schema_version\" or \"profiles\", and this is not")
        );
    }
    if root.get("profiles").is_absent() {
        root.only(&[&PACKAGE_KEYS[..], &["profiles"]].concat())?;
        return Ok(vec![(
            scope.cloned().unwrap_or_else(ProfileName::root),
            root.clone(),
        )]);
    }
    root.only(&WRAPPER_KEYS)?;
    if root
        .get("harness")
        .text()?
        .is_some_and(|harness| !harness.eq_ignore_ascii_case("hermes"))
    {
        return Err(root
            .get("harness")
            .fault("Steward applies setups only for the harness \"hermes\""));
    }
    let profiles = root.get("profiles").entries()?;
    if !profiles.iter().any(|(name, _)| *name == "default") {
        return Err(root.get("profiles").fault("needs an entry \"default\""));
    }
    Ok(profiles
        .into_iter()
        .map(|(name, node)| (name.into(), node))
        .collect())
}

fn package(node: &Node<'_>) -> std::result::Result<Package, SetupFault> {
    let version = node.get("schema_version");
    if version.whole()?.is_some_and(|newer| newer > VERSION) {
        return Err(version.fault(&format!(
            "is newer than this Steward, which reads {VERSION}; upgrade Steward"
        )));
    }
    node.only(&PACKAGE_KEYS)?;
    if version.whole()? != Some(VERSION) {
        return Err(version.fault(&format!("must be {VERSION}")));
    }
    let models = units::Models::read(&node.get("inference"))?;
    let mut package = Package {
        units: units::read(node, &models)?,
        ..Package::default()
    };
    for (key, job) in node.get("jobs").entries()? {
        package
            .jobs
            .insert(key.into(), jobs::read(key, &job, &models));
    }
    for entry in node.get("moved").items()? {
        entry.only(&["from", "to"])?;
        package.moved.push((
            entry.get("from").required_text()?,
            entry.get("to").required_text()?,
        ));
    }
    for entry in node.get("removed").items()? {
        entry.only(&["key", "then"])?;
        let removal = entry.get("then").choice(&[
            ("forget", Removal::Forget),
            ("pause", Removal::Pause),
            ("delete", Removal::Delete),
        ])?;
        let key = entry.get("key").required_text()?;
        if let Some(job) = package.jobs.get_mut(&key) {
            *job = Err(entry.fault("this key is both in \"jobs\" and in \"removed\"; keep one"));
        } else if package
            .removed
            .insert(key, removal)
            .is_some_and(|earlier| earlier != removal)
        {
            return Err(entry.fault("this key is removed twice, in different ways; keep one"));
        }
    }
    Ok(package)
}

#[cfg(test)]
mod tests {
    use super::*;
    use serde_json::Value;

    #[test]
    fn the_schema_names_exactly_the_keys_that_are_read() {
        let schema: Value = serde_json::from_str(SCHEMA).unwrap();
        let lists: [(&str, &[&str]); 5] = [
            ("wrapper", &WRAPPER_KEYS),
            ("package", &PACKAGE_KEYS),
            ("job", &jobs::keys()),
            ("model", &units::MODEL_KEYS),
            ("inference", &units::INFERENCE_KEYS),
        ];
        for (name, read) in lists {
            let described: std::collections::BTreeSet<_> = schema["$defs"][name]["properties"]
                .as_object()
                .unwrap()
                .keys()
                .map(String::as_str)
                .collect();
            assert_eq!(described, read.iter().copied().collect(), "{name}");
        }
    }
}
