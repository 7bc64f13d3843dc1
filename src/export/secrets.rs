//! Moves inline secrets into one profile's own `.env`, leaving references.

use crate::syntax::dotenv::Env;
use crate::syntax::{dotenv, loose};
use crate::text::Redactor;
use crate::text::inline::visit_inline;
use crate::text::secret::is_reference;
use serde_json::{Value, json};

/// The orchestrator treats a platform setting as a secret when its key holds one of these.
const PLATFORM_SIGNS: [&str; 8] = [
    "token",
    "secret",
    "key",
    "password",
    "passwd",
    "signing",
    "webhook_url",
    "private",
];

pub struct Vault<'a> {
    env: &'a Env,
    pub added: Vec<(String, String)>,
}

impl<'a> Vault<'a> {
    pub fn new(env: &'a Env) -> Self {
        Self {
            env,
            added: Vec::new(),
        }
    }

    /// The name under which the value is now kept. A name that holds another value is never reused.
    fn keep(&mut self, path: &[String], value: &str) -> String {
        let letter = |letter: char| {
            if letter.is_ascii_alphanumeric() {
                letter.to_ascii_uppercase()
            } else {
                '_'
            }
        };
        let mut wished: String = path.join("_").chars().map(letter).collect();
        if !crate::text::secret::is_secret_name(&wished) {
            wished += "_SECRET";
        }
        let held = |name: &str| {
            let in_env = self.env.exposed();
            let added = self.added.iter().map(|(name, value)| (name, &**value));
            let (_, held) = in_env.chain(added).find(|(own, _)| *own == name)?;
            Some(held == value)
        };
        let mut names =
            std::iter::once(wished.clone()).chain((2..).map(|number| format!("{wished}_{number}")));
        let name = names
            .find(|name| held(name) != Some(false))
            .unwrap_or_default();
        if held(&name).is_none() {
            self.added.push((name.clone(), value.into()));
        }
        name
    }

    /// The variable that a secret setting should point at, whether it held a value or `${NAME}`.
    fn variable(&mut self, path: &[String], text: &str) -> String {
        match text
            .strip_prefix("${")
            .and_then(|rest| rest.strip_suffix('}'))
        {
            Some(name) if is_reference(text) => name.rsplit(':').next().unwrap_or(name).into(),
            _ => self.keep(path, text),
        }
    }

    pub fn take_from_config(&mut self, config: &mut Value, redactor: &Redactor) {
        let platforms = config.get_mut("platforms").and_then(Value::as_object_mut);
        for (platform, block) in platforms.into_iter().flatten() {
            self.take_references(block, std::slice::from_ref(platform), redactor);
            if let Some(extra) = block.get_mut("extra") {
                self.take_references(extra, &[platform.clone(), "extra".into()], redactor);
            }
        }
        if let Some(env) = config.pointer_mut("/worker/env") {
            self.take_references(env, &[], redactor);
        }
        self.take_anywhere(config, redactor);
    }

    /// Where the format has a reference of its own: `{dotenv: NAME}`.
    fn take_references(&mut self, block: &mut Value, path: &[String], redactor: &Redactor) {
        for (key, value) in block.as_object_mut().into_iter().flatten() {
            let named = PLATFORM_SIGNS
                .iter()
                .any(|sign| key.to_lowercase().contains(sign));
            if let Some(text) = value
                .as_str()
                .filter(|text| !text.is_empty() && (named || redactor.finds(text)))
            {
                *value = json!({"dotenv": self.variable(&[path, std::slice::from_ref(key)].concat(), text)});
            }
        }
    }

    /// Elsewhere the settings are the worker's, which fills in `${NAME}`.
    fn take_anywhere(&mut self, value: &mut Value, redactor: &Redactor) {
        visit_inline(value, &mut Vec::new(), &mut |path, secret| {
            *secret = format!("${{{}}}", self.keep(path, &loose::show(secret))).into()
        });
        self.take_known(value, &mut Vec::new(), &redactor.revealing());
    }

    /// A secret from `.env` can also be pasted under a harmless key.
    fn take_known(&mut self, value: &mut Value, path: &mut Vec<String>, known: &Redactor) {
        match value {
            Value::String(text) if known.finds(text) => {
                *value = format!("${{{}}}", self.keep(path, text)).into()
            }
            Value::Array(items) => {
                for item in items {
                    self.take_known(item, path, known);
                }
            }
            Value::Object(map) => {
                for (key, child) in map {
                    path.push(key.clone());
                    self.take_known(child, path, known);
                    path.pop();
                }
            }
            _ => {}
        }
    }

    pub fn take_from_subscriptions(&mut self, subscriptions: &mut Value, redactor: &Redactor) {
        for (name, record) in subscriptions.as_object_mut().into_iter().flatten() {
            if let Some(text) = record["secret"].as_str().filter(|text| {
                !text.is_empty() && !text.starts_with("${dotenv:") && !text.starts_with("${env:")
            }) {
                let path = ["webhook".into(), name.clone(), "secret".into()];
                record["secret"] = format!("${{dotenv:{}}}", self.variable(&path, text)).into();
            }
        }
        self.take_anywhere(subscriptions, redactor);
    }

    /// The profile's `.env`, with a line for each secret that was moved.
    pub fn append_to(&self, mut env: Vec<u8>) -> Vec<u8> {
        if !self.added.is_empty() && !env.is_empty() && !env.ends_with(b"\n") {
            env.push(b'\n');
        }
        // Unquoted, a value reads the same to every dotenv reader, unless it holds one of these.
        let needs_quotes = |value: &str| {
            value.contains(['\n', '\r', '#'])
                || value.starts_with(['"', '\''])
                || value.trim() != value
        };
        let line = |(name, value): &(String, String)| {
            if needs_quotes(value) {
                dotenv::line(name, value)
            } else {
                format!("{name}={value}\n")
            }
        };
        env.extend(self.added.iter().map(line).collect::<String>().bytes());
        env
    }
}
