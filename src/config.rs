//! The operator's config file, `steward/config.yaml` in their config directory.
//!
//! It is a stored format: an entry may be added, but never renamed.

use crate::home::io::files::{self, MAX_TEXT_BYTES};
use crate::model::error::{Cause, Error, Result};
use crate::model::job::Job;
use serde::Deserialize;
use std::collections::BTreeMap;
use std::path::PathBuf;

const VERSION: u32 = 1;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct ConfigFile {
    #[serde(skip)]
    path: PathBuf,
    #[serde(rename = "version")]
    _version: Option<String>,
    pub keys: Option<BTreeMap<String, String>>,
    pub theme: Option<BTreeMap<String, String>>,
    pub ascii: Option<Switch>,
    pub mouse: Option<Switch>,
    pub budgets: Option<Budgets>,
    /// The container that Hermes runs in, where no home is named.
    pub container: Option<String>,
    #[serde(alias = "container-engine")]
    pub container_engine: Option<PathBuf>,
    pub notify: Option<String>,
    #[serde(alias = "notify-format")]
    pub notify_format: Option<NotifyFormat>,
    pub heartbeat: Option<String>,
    #[serde(alias = "keep-days")]
    pub keep_days: Option<std::num::NonZeroU16>,
    /// The hosts of `steward fleet`, by the names that ssh knows.
    #[serde(deserialize_with = "names_or_map")]
    pub hosts: Option<BTreeMap<String, Option<SavedHost>>>,
}

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SavedHost {
    pub home: Option<String>,
    pub container: Option<String>,
}

#[derive(Clone, Copy, Debug, Deserialize, PartialEq, Eq)]
#[serde(rename_all = "lowercase")]
pub enum Switch {
    #[serde(alias = "yes", alias = "on")]
    True,
    #[serde(alias = "no", alias = "off")]
    False,
}

#[derive(Clone, Copy, Debug, Default, Deserialize, PartialEq, Eq, clap::ValueEnum)]
#[serde(rename_all = "lowercase")]
pub enum NotifyFormat {
    #[default]
    Text,
    Json,
}

impl ConfigFile {
    pub fn load() -> Result<Self> {
        let (path, is_named) = Self::location();
        let empty = Self {
            path: path.unwrap_or_default(),
            ..Self::default()
        };
        let parsed = match files::read(&empty.path, MAX_TEXT_BYTES) {
            Err(_) if !is_named && !empty.path.exists() => return Ok(empty),
            bytes => bytes
                .map_err(Cause::from)
                .and_then(|bytes| Self::parse(&bytes)),
        };
        parsed
            .map(|file| Self {
                path: empty.path.clone(),
                ..file
            })
            .map_err(|why| empty.fault(why))
    }

    pub fn parse(bytes: &[u8]) -> Result<Self, Cause> {
        let text = crate::syntax::from_editor(bytes)?;
        let loosely: serde_yaml::Value = serde_yaml::from_str(&text)?;
        let version = &loosely["version"];
        if version
            .as_u64()
            .or_else(|| version.as_str()?.parse().ok())
            .is_some_and(|version| version > VERSION.into())
        {
            return Err(
                format!("it is for a newer Steward; this one reads version {VERSION}").into(),
            );
        }
        Ok(if loosely.is_null() {
            Self::default()
        } else {
            serde_yaml::from_str(&text)?
        })
    }

    /// The budgets of a file that cannot be used. Only one that seems to have had any needs a finding.
    pub fn lost_budgets(error: &Error) -> Budgets {
        let text = Self::location()
            .0
            .and_then(|path| files::read_start(&path, MAX_TEXT_BYTES).ok());
        Budgets {
            fault: text
                .is_some_and(|text| text.contains("budget"))
                .then(|| error.message.clone()),
            ..Budgets::default()
        }
    }

    /// Where the file is, and whether the operator named it.
    fn location() -> (Option<PathBuf>, bool) {
        let usual = || {
            Some(
                directories::ProjectDirs::from("", "", "steward")?
                    .config_dir()
                    .join("config.yaml"),
            )
        };
        let named = std::env::var_os("STEWARD_CONFIG")
            .filter(|path| !path.is_empty())
            .map(PathBuf::from);
        (named.clone().or_else(usual), named.is_some())
    }

    /// An error about something in the file.
    pub fn fault(&self, why: impl Into<Cause>) -> Error {
        Error::failed(self.path.display().to_string())
            .because(why)
            .hint("Mend that file, or remove it to get the defaults.")
    }
}

fn names_or_map<'de, D: serde::Deserializer<'de>>(
    from: D,
) -> Result<Option<BTreeMap<String, Option<SavedHost>>>, D::Error> {
    let hosts = match serde_yaml::Value::deserialize(from)? {
        serde_yaml::Value::Sequence(names) => serde_yaml::Value::Mapping(
            names
                .into_iter()
                .map(|name| (name, serde_yaml::Value::Null))
                .collect(),
        ),
        other => other,
    };
    serde_yaml::from_value(hosts).map_err(serde::de::Error::custom)
}

/// What a job or a profile may cost in a calendar month.
#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct Budgets {
    /// By name or id, either of which may follow `PROFILE/`.
    pub jobs: BTreeMap<String, Dollars>,
    pub profiles: BTreeMap<String, Dollars>,
    /// Why the budgets that the file seems to have cannot be read.
    #[serde(skip)]
    pub fault: Option<String>,
}

impl Budgets {
    pub fn of_job(&self, job: &Job) -> Option<f64> {
        Self::names_of(job)
            .find_map(|name| self.jobs.get(&name))
            .map(|budget| budget.0)
    }

    /// The keys that mean a job, the most exact first.
    pub fn names_of(job: &Job) -> impl Iterator<Item = String> {
        job.id
            .as_deref()
            .into_iter()
            .chain([&*job.name])
            .flat_map(|name| [format!("{}/{name}", job.profile), name.into()])
    }
}

#[derive(Clone, Copy, Debug, Deserialize)]
#[serde(try_from = "String")]
pub struct Dollars(pub f64);

impl TryFrom<String> for Dollars {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let amount = text
            .trim()
            .trim_start_matches('$')
            .parse()
            .ok()
            .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
        amount.map(Self).ok_or(format!(
            "\"{text}\" is not an amount in dollars; write 20 or 2.50"
        ))
    }
}
