//! `config.yaml` and `.env`: the two files that hold secrets, and so are never shown whole.

use jiff::tz::TimeZone;

use super::*;
use crate::home::io::files::{self, MAX_TEXT_BYTES};
use crate::home::{CONFIG, ENV, SUBSCRIPTIONS};
use crate::model::{ProblemKind, host_zone, sha256};
use crate::syntax::dotenv::Env;
use crate::syntax::{self, Document, loose, yaml};
use crate::text::secret::{self, Secret};
use crate::text::{credentials, inline};

const LEGACY: &str = "gateway.json";
const LOGINS: &str = "auth.json";
const ANTHROPIC_LOGIN: &str = ".anthropic_oauth.json";

#[derive(Default)]
pub struct Settings {
    pub config: Source<Document>,
    /// The SHA-256 of `config.yaml`, or of nothing where there is none.
    pub config_digest: String,
    pub env: Env,
    pub subscriptions: Value,
    /// The older `gateway.json`, which lies beneath the config.
    pub legacy: Value,
    /// Every one of these files could be read.
    pub is_whole: bool,
    /// The configured zone, if Python would know it.
    pub own_zone: Option<TimeZone>,
    /// The tokens of Hermes's logins.
    logins: Vec<Secret>,
    /// What looks like a credential in a config that does not parse.
    other_secrets: Vec<Secret>,
}

impl CachedStore for Settings {
    const FILES: &'static [&'static str] =
        &[CONFIG, ENV, SUBSCRIPTIONS, LEGACY, LOGINS, ANTHROPIC_LOGIN];
    const PARTS: &'static [StoreKind] = &[StoreKind::Config, StoreKind::Env];

    fn read(dir: &ProfileDir, problems: &Problems) -> Source<Self> {
        let bytes = dir.bytes(StoreKind::Config, CONFIG, MAX_TEXT_BYTES);
        let config_digest = sha256(bytes.present().map_or(&[][..], Vec::as_slice));
        let config = bytes.and_then(|bytes| parse_config(dir, &bytes));
        let env = dir.bytes(StoreKind::Env, ENV, MAX_TEXT_BYTES);
        let subscriptions = dir.json(StoreKind::Settings, SUBSCRIPTIONS);
        let legacy = dir.json(StoreKind::Settings, LEGACY);
        let mut is_whole = true;
        for problem in [
            config.problem(),
            env.problem(),
            subscriptions.problem(),
            legacy.problem(),
        ]
        .into_iter()
        .flatten()
        {
            problems.note(problem.clone());
            is_whole = false;
        }
        let logins = [LOGINS, ANTHROPIC_LOGIN]
            .map(|file| secrets_in(dir, file))
            .concat();
        let mut other_secrets = Vec::new();
        for (file, problem) in [
            (CONFIG, config.problem()),
            (SUBSCRIPTIONS, subscriptions.problem()),
            (LEGACY, legacy.problem()),
        ] {
            if problem.is_some() {
                other_secrets.extend(secrets_in(dir, file));
            }
        }
        let mut settings = Self {
            logins,
            other_secrets,
            config,
            config_digest,
            env: env
                .present()
                .map(|bytes| Env::parse(bytes))
                .unwrap_or_default(),
            subscriptions: subscriptions.into_present().unwrap_or_default().value,
            legacy: legacy.into_present().unwrap_or_default().value,
            is_whole,
            own_zone: None,
        };
        // Python's zone names are case-sensitive, and ours are not.
        settings.own_zone = settings.zone_name().and_then(|name| {
            TimeZone::get(&name)
                .ok()
                .filter(|zone| zone.iana_name() == Some(&name))
        });
        Source::Present(settings)
    }
}

/// The secrets in a file that is read for nothing else: by their keys if it is JSON, and otherwise by their looks.
fn secrets_in(dir: &ProfileDir, file: &str) -> Vec<Secret> {
    let Ok(text) = files::read_start(&dir.path(file), MAX_TEXT_BYTES) else {
        return Vec::new();
    };
    let mut record = syntax::json::value_or_null(text.trim_start_matches('\u{feff}'));
    if record.is_null() {
        return credentials::inside(&text);
    }
    let mut found = Vec::new();
    inline::visit_inline(&mut record, &mut Vec::new(), &mut |path, value| {
        // A pool of credentials also keeps labels, ids and times, which its name alone would make secret.
        let is_about_one = path.last().is_some_and(|key| {
            ["_at", "_type", "_source", "_fingerprint"]
                .iter()
                .any(|end| key.ends_with(end))
        });
        if !is_about_one {
            found.push(Secret::new(loose::show(value)));
        }
    });
    found
}

/// Reads a config as the release that owns the home does. Most read the same to every release, which saves
/// finding out which that is.
pub fn parse_config(dir: &ProfileDir, bytes: &[u8]) -> Source<Document> {
    let document = syntax::utf8(bytes).and_then(|text| match yaml::parse(text) {
        Ok(document) if !document.depends_on_dialect => Ok(document),
        _ => yaml::parse_as(text, release::detect(dir).yaml),
    });
    dir.parsed(StoreKind::Config, CONFIG, document)
        .and_then(|mut document| {
            if !document.value.is_object() && !document.value.is_null() {
                let message = "line 1: the file must be a mapping of settings";
                let problem =
                    dir.problem(StoreKind::Config, CONFIG, ProblemKind::Malformed, message);
                return Source::Unreadable(problem);
            }
            document.lines = Default::default();
            Source::Present(document)
        })
}

impl Settings {
    pub fn root(&self) -> &Value {
        self.config
            .present()
            .map_or(&Value::Null, |document| &document.value)
    }

    pub fn get(&self, path: &str) -> &Value {
        loose::at(self.root(), path)
    }

    /// A gateway setting, which may stand at the top, under `gateway` or in `gateway.json`.
    pub fn gateway(&self, path: &str) -> &Value {
        self.gateway_layers(path)
            .find(|value| !value.is_null())
            .unwrap_or(&Value::Null)
    }

    pub fn gateway_layers(&self, path: &str) -> impl Iterator<Item = &Value> + use<'_> {
        [self.root(), self.get("gateway"), &self.legacy]
            .map(|layer| loose::at(layer, path))
            .into_iter()
    }

    /// A setting as text, with its variables filled in.
    pub fn text(&self, path: &str) -> Option<String> {
        loose::text(self.get(path)).map(|text| self.env.expand(&text))
    }

    /// `model` may be a map or just the model's name.
    pub fn default_model(&self) -> Option<String> {
        ["model.default", "model.model", "model"]
            .into_iter()
            .find_map(|path| self.text(path))
    }

    /// The provider by the name that Hermes resolves it to; `None` where only Hermes can tell.
    pub fn resolved_provider(&self) -> Option<String> {
        const ALIASES: [(&str, &str); 8] = [
            ("claude", "anthropic"),
            ("google", "gemini"),
            ("glm", "zai"),
            ("kimi", "kimi-coding"),
            ("moonshot", "kimi-coding"),
            ("github", "copilot"),
            ("ollama", "custom"),
            ("vllm", "custom"),
        ];
        let named = self.text("model.provider")?.to_lowercase();
        let entries = self
            .get("custom_providers")
            .as_array()
            .into_iter()
            .flatten();
        let mut own = entries.filter_map(|entry| entry["name"].as_str());
        if named.starts_with("custom")
            || own.any(|name| name.eq_ignore_ascii_case(&named))
            || !self.get("providers")[&named].is_null()
        {
            return Some("custom".into());
        }
        let alias = ALIASES
            .iter()
            .find(|(alias, _)| *alias == named)
            .map(|(_, provider)| (*provider).to_owned());
        alias.or(Some(named)).filter(|provider| provider != "auto")
    }

    /// Whether a password manager gives Hermes variables beyond those of `.env`.
    pub fn has_secret_source(&self) -> bool {
        loose::members(self.get("secrets")).any(|(_, source)| loose::truthy(&source["enabled"]))
    }

    /// The provider that fires jobs in place of the built-in scheduler.
    pub fn outside_scheduler(&self) -> Option<String> {
        self.text("cron.provider")
            .filter(|name| !matches!(name.as_str(), "builtin" | "in-process" | "inprocess"))
    }

    pub fn zone_name(&self) -> Option<String> {
        let inherited = || {
            std::env::var("HERMES_TIMEZONE")
                .ok()
                .filter(|name| !name.trim().is_empty())
        };
        let named = self
            .env
            .get("HERMES_TIMEZONE")
            .map(str::to_owned)
            .or_else(inherited);
        named
            .or_else(|| self.text("timezone"))
            .map(|name| name.trim().into())
    }

    /// Whether Hermes fires an overdue job once, however late it is.
    pub fn catches_up(&self) -> bool {
        crate::syntax::loose::switch(self.get("cron.catch_up_missed")) != Some(false)
    }

    pub fn zone(&self) -> &TimeZone {
        self.own_zone.as_ref().unwrap_or_else(|| host_zone())
    }

    /// The secrets written into a file other than `.env`: file, dotted path and value.
    pub fn inline_secrets(&self) -> Vec<(&'static str, String, Secret)> {
        let mut found = Vec::new();
        for (file, value) in [
            (CONFIG, self.root()),
            (SUBSCRIPTIONS, &self.subscriptions),
            (LEGACY, &self.legacy),
        ] {
            inline::visit_inline(&mut value.clone(), &mut Vec::new(), &mut |path, value| {
                found.push((file, path.join("."), Secret::new(loose::show(value))));
            });
        }
        found
    }

    /// Whether a secret is a login's token, or a part of one, and is not in `.env` too.
    pub fn is_from_login(&self, secret: &Secret) -> bool {
        let holds_it = |whole: &Secret| whole.expose().contains(secret.expose());
        self.logins.iter().any(holds_it) && !self.env.entries.iter().any(|(_, it)| holds_it(it))
    }

    pub fn secrets(&self) -> Vec<Secret> {
        let in_env = self
            .env
            .entries
            .iter()
            .filter(|(name, _)| secret::is_secret_name(name));
        let inline = self.inline_secrets().into_iter().map(|(.., value)| value);
        let bare = |value: Secret| Secret::new(value.expose().trim().trim_start_matches("Bearer "));
        let whole: Vec<_> = in_env
            .map(|(_, value)| value.clone())
            .chain(inline)
            .chain(self.logins.iter().cloned())
            .chain(self.other_secrets.iter().cloned())
            .map(bare)
            .collect();
        let values = whole
            .iter()
            .chain(self.env.entries.iter().map(|(_, value)| value));
        values
            .flat_map(|value| credentials::inside(value.expose()))
            .chain(whole.iter().cloned())
            .collect()
    }
}
