//! `config.yaml` and `.env`: the two files that hold secrets, and so are never shown whole.

use super::files::MAX_TEXT_BYTES;
use super::sqlite::host_zone;
use super::{CONFIG, ENV, ProfileDir, SUBSCRIPTIONS};
use crate::model::loose;
use crate::model::secret::{self, Secret};
use crate::model::source::{Problem, Source};
use crate::syntax::Document;
use crate::syntax::dotenv::Env;
use jiff::tz::TimeZone;
use serde_json::Value;

pub struct Settings {
    pub config: Source<Document>,
    pub env: Env,
    pub subscriptions: Value,
    /// The older `gateway.json`, which lies beneath the config.
    pub legacy: Value,
    pub problems: Vec<Problem>,
}

impl Settings {
    pub fn read(dir: &ProfileDir) -> Self {
        let config = dir.yaml(CONFIG).and_then(|mut document| match document.value {
            Value::Object(_) | Value::Null => {
                document.lines = Default::default();
                Source::Present(document)
            }
            _ => Source::Unreadable(dir.problem(CONFIG, "line 1: the file must be a mapping of settings")),
        });
        let (env, subscriptions, legacy) =
            (dir.bytes(ENV, MAX_TEXT_BYTES), dir.json(SUBSCRIPTIONS), dir.json("gateway.json"));
        let problems = [config.problem(), env.problem(), subscriptions.problem(), legacy.problem()];
        let value = |source: Source<Document>| source.into_present().map(|document| document.value).unwrap_or_default();
        Self {
            problems: problems.into_iter().flatten().cloned().collect(),
            config,
            env: env.present().map(|bytes| Env::parse(bytes)).unwrap_or_default(),
            subscriptions: value(subscriptions),
            legacy: value(legacy),
        }
    }

    pub fn root(&self) -> &Value {
        self.config.present().map_or(&Value::Null, |document| &document.value)
    }

    pub fn get(&self, path: &str) -> &Value {
        loose::at(self.root(), path)
    }

    /// A gateway setting, which may stand at the top, under `gateway` or in `gateway.json`.
    pub fn gateway(&self, path: &str) -> &Value {
        self.gateway_layers(path).find(|value| !value.is_null()).unwrap_or(&Value::Null)
    }

    pub fn gateway_layers(&self, path: &str) -> impl Iterator<Item = &Value> + use<'_> {
        [self.root(), self.get("gateway"), &self.legacy].map(|layer| loose::at(layer, path)).into_iter()
    }

    /// A setting as text, with its variables filled in.
    pub fn text(&self, path: &str) -> Option<String> {
        loose::text(self.get(path)).map(|text| self.env.expand(&text))
    }

    /// `model` may be a map or just the model's name.
    pub fn default_model(&self) -> Option<String> {
        ["model.default", "model.model", "model"].into_iter().find_map(|path| self.text(path))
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
        let mut own =
            self.get("custom_providers").as_array().into_iter().flatten().filter_map(|entry| entry["name"].as_str());
        if named.starts_with("custom")
            || own.any(|name| name.eq_ignore_ascii_case(&named))
            || !self.get("providers")[&named].is_null()
        {
            return Some("custom".into());
        }
        let alias = ALIASES.iter().find(|(alias, _)| *alias == named).map(|(_, provider)| (*provider).to_owned());
        alias.or(Some(named)).filter(|provider| provider != "auto")
    }

    /// The provider that fires jobs in place of the built-in scheduler.
    pub fn outside_scheduler(&self) -> Option<String> {
        self.text("cron.provider").filter(|name| !matches!(name.as_str(), "builtin" | "in-process" | "inprocess"))
    }

    pub fn zone_name(&self) -> Option<String> {
        let inherited = || std::env::var("HERMES_TIMEZONE").ok().filter(|name| !name.trim().is_empty());
        let named = self.env.get("HERMES_TIMEZONE").map(str::to_owned).or_else(inherited);
        named.or_else(|| self.text("timezone")).map(|name| name.trim().into())
    }

    /// The configured zone, if Python would know it: its names are case-sensitive.
    pub fn own_zone(&self) -> Option<TimeZone> {
        let name = self.zone_name()?;
        TimeZone::get(&name).ok().filter(|zone| zone.iana_name() == Some(&name))
    }

    pub fn zone(&self) -> TimeZone {
        self.own_zone().unwrap_or_else(|| host_zone().clone())
    }

    /// The secrets written into a file other than `.env`: file, dotted path and value.
    pub fn inline_secrets(&self) -> Vec<(&'static str, String, Secret)> {
        let mut found = Vec::new();
        for (file, value) in
            [(CONFIG, self.root()), (SUBSCRIPTIONS, &self.subscriptions), ("gateway.json", &self.legacy)]
        {
            secret::visit_inline(&mut value.clone(), &mut Vec::new(), &mut |path, value| {
                found.push((file, path.join("."), Secret::new(loose::show(value))));
            });
        }
        found
    }

    pub fn secrets(&self) -> Vec<Secret> {
        let in_env = self.env.entries.iter().filter(|(name, _)| secret::is_secret_name(name));
        let inline = self.inline_secrets().into_iter().map(|(.., value)| value);
        let bare = |value: Secret| Secret::new(value.expose().trim().trim_start_matches("Bearer "));
        let whole: Vec<_> = in_env.map(|(_, value)| value.clone()).chain(inline).map(bare).collect();
        let values = whole.iter().chain(self.env.entries.iter().map(|(_, value)| value));
        values.flat_map(|value| secret::credentials_in(value.expose())).chain(whole.iter().cloned()).collect()
    }
}
