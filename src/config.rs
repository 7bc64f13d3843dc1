//! The operator's config file, `steward/config.yaml` in their config directory.
//!
//! It is a stored format: an entry may be added, but never renamed. Each value is read from its text, so that
//! neither quotes nor capitals change what it means.

use crate::home::io::files::{self, MAX_TEXT_BYTES};
use crate::model::error::{Cause, Error, Result};
use crate::model::job::Job;
use crate::syntax::MAX_DEPTH;
use saphyr_parser::{Event, Parser};
use serde::de::{MapAccess, SeqAccess, Visitor};
use serde::{Deserialize, Deserializer};
use std::collections::BTreeMap;
use std::io::ErrorKind;
use std::num::NonZeroU16;
use std::path::{Path, PathBuf};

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
    #[serde(alias = "notify-changes")]
    pub notify_changes: Option<Switch>,
    pub heartbeat: Option<String>,
    #[serde(alias = "keep-days")]
    pub keep_days: Option<Days>,
    /// The hosts of `steward fleet`, by the names that ssh knows.
    #[serde(deserialize_with = "names_or_map")]
    pub hosts: Option<Hosts>,
}

type Hosts = BTreeMap<String, Option<SavedHost>>;

#[derive(Clone, Debug, Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
pub struct SavedHost {
    pub home: Option<String>,
    pub container: Option<String>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Switch {
    True,
    False,
}

impl<'de> Deserialize<'de> for Switch {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(FromText(|text| match text.to_lowercase().as_str() {
            "true" | "yes" | "y" | "on" | "1" => Ok(Self::True),
            "false" | "no" | "n" | "off" | "0" => Ok(Self::False),
            _ => Err(format!("\"{text}\" is neither true nor false")),
        }))
    }
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, clap::ValueEnum)]
pub enum NotifyFormat {
    #[default]
    Text,
    Json,
}

impl<'de> Deserialize<'de> for NotifyFormat {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(FromText(|text| {
            clap::ValueEnum::from_str(text, true)
                .map_err(|_| format!("\"{text}\" is not a format; write text or json"))
        }))
    }
}

#[derive(Clone, Copy, Debug)]
pub struct Days(pub NonZeroU16);

impl<'de> Deserialize<'de> for Days {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(FromText(|text| {
            text.parse().map(Self).map_err(|_| {
                format!("\"{text}\" is not a number of days; write a whole number from 1 to 65535")
            })
        }))
    }
}

impl ConfigFile {
    pub fn load() -> Result<Self> {
        let (path, is_named) = Self::location();
        let empty = Self {
            path: path.unwrap_or_default(),
            ..Self::default()
        };
        let parsed = match files::read(&empty.path, MAX_TEXT_BYTES) {
            Err(_) if !is_named && is_absent(&empty.path) => return Ok(empty),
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
        refuse_deep_nesting(&text)?;
        let loosely: serde_yaml::Value = serde_yaml::from_str(&text)?;
        let version = &loosely["version"];
        if version
            .as_f64()
            .or_else(|| version.as_str()?.trim().parse().ok())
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
            .hint(
                "Mend that file, or remove it to get the defaults. Use plain spaces, not tabs, and \
                 put 'quotes' round a value that holds \": \" or \" #\" or starts with a symbol.",
            )
    }
}

/// Reads a value from its text. An error that arises in here is given its entry's name and line.
struct FromText<T>(fn(&str) -> Result<T, String>);

impl<T> Visitor<'_> for FromText<T> {
    type Value = T;

    fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        out.write_str("a single value")
    }

    fn visit_str<E: serde::de::Error>(self, text: &str) -> Result<T, E> {
        self.0(text.trim()).map_err(E::custom)
    }
}

/// A link that leads nowhere, or a folder that we may not enter, stands for a file that cannot be read.
fn is_absent(path: &Path) -> bool {
    path.symlink_metadata()
        .is_err_and(|error| matches!(error.kind(), ErrorKind::NotFound | ErrorKind::NotADirectory))
}

/// serde_yaml has such a limit too, but first scans the whole text, in a time that grows with the square of its depth.
fn refuse_deep_nesting(text: &str) -> Result<(), String> {
    let refusal = |line| format!("line {line}: values nest more than {MAX_DEPTH} deep");
    let mut depth = 0;
    for event in Parser::new_from_str(text) {
        match event {
            Ok((Event::SequenceStart(..) | Event::MappingStart(..), span)) => {
                depth += 1;
                if depth > MAX_DEPTH {
                    return Err(refusal(span.start.line()));
                }
            }
            Ok((Event::SequenceEnd | Event::MappingEnd, _)) => depth -= 1,
            Ok(_) => {}
            // The scanner reads ahead, and can meet its own limit before it has given any event.
            Err(error) if error.info().contains("recursion limit") => {
                return Err(refusal(error.marker().line()));
            }
            Err(_) => break,
        }
    }
    Ok(())
}

fn names_or_map<'de, D: Deserializer<'de>>(from: D) -> Result<Option<Hosts>, D::Error> {
    struct NamesOrMap;

    impl<'de> Visitor<'de> for NamesOrMap {
        type Value = Option<Hosts>;

        fn expecting(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
            out.write_str("a list or a map of hosts")
        }

        fn visit_unit<E>(self) -> Result<Self::Value, E> {
            Ok(None)
        }

        fn visit_seq<A: SeqAccess<'de>>(self, mut names: A) -> Result<Self::Value, A::Error> {
            let mut hosts = Hosts::new();
            while let Some(name) = names.next_element()? {
                hosts.insert(name, None);
            }
            Ok(Some(hosts))
        }

        fn visit_map<A: MapAccess<'de>>(self, map: A) -> Result<Self::Value, A::Error> {
            Hosts::deserialize(serde::de::value::MapAccessDeserializer::new(map)).map(Some)
        }
    }

    from.deserialize_any(NamesOrMap)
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

#[derive(Clone, Copy, Debug)]
pub struct Dollars(pub f64);

impl<'de> Deserialize<'de> for Dollars {
    fn deserialize<D: Deserializer<'de>>(from: D) -> Result<Self, D::Error> {
        from.deserialize_str(FromText(|text| {
            let amount = text
                .trim_start_matches('$')
                .parse()
                .ok()
                .filter(|amount: &f64| amount.is_finite() && *amount >= 0.0);
            amount.map(Self).ok_or(format!(
                "\"{text}\" is not an amount in dollars; write 20 or 2.50"
            ))
        }))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn read(text: &str) -> Result<ConfigFile, String> {
        ConfigFile::parse(text.as_bytes()).map_err(|why| why.to_string())
    }

    #[test]
    fn quotes_capitals_and_encodings_do_not_change_a_value() {
        let text = "mouse: True\r\nascii: \"OFF\"\r\nnotify_changes: Yes\r\nnotify_format: TEXT\r\n\
            keep_days: \"90\"\r\nhosts: {101: {container: 7}}\r\n";
        let marked = format!("\u{feff}{text}");
        let wide: Vec<u8> = marked.encode_utf16().flat_map(u16::to_le_bytes).collect();
        for bytes in [text.as_bytes(), marked.as_bytes(), &wide] {
            let file = ConfigFile::parse(bytes).unwrap();
            assert_eq!(file.mouse, Some(Switch::True));
            assert_eq!(file.ascii, Some(Switch::False));
            assert_eq!(file.notify_changes, Some(Switch::True));
            assert_eq!(file.notify_format, Some(NotifyFormat::Text));
            assert_eq!(file.keep_days.unwrap().0.get(), 90);
            let host = file.hosts.unwrap()["101"].clone().unwrap();
            assert_eq!(host.container.as_deref(), Some("7"));
        }
    }

    #[test]
    fn a_value_that_means_nothing_is_named() {
        for (text, why) in [
            ("mouse: maybe", "\"maybe\" is neither"),
            ("keep_days: 0", "\"0\" is not a number of days"),
            ("notify_format: xml", "\"xml\" is not a format"),
        ] {
            let error = read(&format!("version: 1\n{text}")).unwrap_err();
            assert!(error.contains(why) && error.contains("line 2"), "{error}");
        }
    }

    #[test]
    fn deep_nesting_is_refused_before_it_is_scanned() {
        for opening in ["[", "{a: ", "- ", "[\n "] {
            let error = read(&format!("keys:\n {}", opening.repeat(200_000))).unwrap_err();
            assert!(error.contains("nest more than"), "{opening}: {error}");
        }
    }

    #[test]
    fn the_manuals_lines_work_when_pasted() {
        let manual = [
            include_str!("../docs/findings.md"),
            include_str!("../docs/fleet.md"),
            include_str!("../docs/history.md"),
            include_str!("../docs/interface.md"),
        ]
        .concat();
        let blocks = regex::Regex::new("(?s)```yaml\n(.*?)```").unwrap();
        let mut whole = String::new();
        for block in blocks.captures_iter(&manual) {
            whole += &block[1];
        }
        assert!(read(&whole).unwrap().heartbeat.is_some());

        let options = regex::Regex::new("--(?:notify|heartbeat) ('(.*)')").unwrap();
        assert!(options.is_match(&manual));
        for option in options.captures_iter(&manual) {
            let (_, [quoted, bare]) = option.extract();
            for pasted in [quoted, bare] {
                let file = read(&format!("notify: {pasted}")).unwrap();
                assert_eq!(file.notify.as_deref(), Some(bare));
            }
        }
    }
}
