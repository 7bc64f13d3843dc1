//! Declared settings. Each unit is a set of `config.yaml` keys that is written whole or not at all.

use std::collections::BTreeMap;

use serde_json::{Value, json};

use super::node::{Checked, Node, SetupFault};
use crate::text::{inline, suggestion};

/// Dotted keys and their values. Null removes one.
pub type Unit = BTreeMap<String, Value>;

pub const DEFAULT: &str = "inference.default";
pub const UNATTENDED: &str = "inference.unattended";
pub(super) const INFERENCE_KEYS: [&str; 5] =
    ["models", "default", "unattended", "delegation", "fallbacks"];
pub(super) const MODEL_KEYS: [&str; 7] = [
    "model",
    "provider",
    "api_mode",
    "endpoint",
    "base_url",
    "credential",
    "placeholder_key",
];

#[derive(Clone, Debug)]
pub struct Model {
    pub model: String,
    pub provider: Option<String>,
    base_url: Option<String>,
    api_key: Option<String>,
    api_mode: Option<String>,
}

pub struct Models(BTreeMap<String, Checked<Model>>);

impl Models {
    pub(super) fn read(inference: &Node<'_>) -> Result<Self, SetupFault> {
        inference.only(&INFERENCE_KEYS)?;
        let entries = inference.get("models").entries()?.into_iter();
        let models = entries.map(|(name, node)| (name.into(), model(&node)));
        Ok(Self(models.collect()))
    }

    /// The model that a field names, if it names one.
    pub(super) fn named(&self, field: &Node<'_>) -> Result<Option<Model>, SetupFault> {
        let Some(name) = field.text()? else {
            return Ok(None);
        };
        let unknown = || {
            let guess = suggestion(&name, self.0.keys().map(String::as_str));
            field.fault(&format!("\"{name}\" is not in inference.models{guess}"))
        };
        self.0.get(&name).ok_or_else(unknown)?.clone().map(Some)
    }
}

pub fn is_variable(name: &str) -> bool {
    name.starts_with(|first: char| first.is_ascii_uppercase())
        && name
            .bytes()
            .all(|byte| matches!(byte, b'A'..=b'Z' | b'0'..=b'9' | b'_'))
}

pub fn is_placeholder(word: &str) -> bool {
    word.len() <= 16
        && word.starts_with(|first: char| first.is_ascii_lowercase())
        && word.bytes().all(|byte| matches!(byte, b'a'..=b'z' | b'-'))
}

pub fn is_plain_url(url: &str) -> bool {
    let rest = url
        .strip_prefix("https://")
        .or(url.strip_prefix("http://"))
        .unwrap_or_default();
    !rest.is_empty() && !rest.starts_with('/') && !rest.contains(['@', '?', '#', ' ', '$'])
}

fn model(node: &Node<'_>) -> Result<Model, SetupFault> {
    if !node.get("api_key").is_absent() {
        return Err(node
            .get("api_key")
            .fault("a setup never holds a key; name its variable in \"credential\""));
    }
    node.only(&MODEL_KEYS)?;
    for (one, other) in [("endpoint", "base_url"), ("credential", "placeholder_key")] {
        if !node.get(one).is_absent() && !node.get(other).is_absent() {
            return Err(node.fault(&format!("has both {one} and {other}; keep one")));
        }
    }
    // The value is not quoted back, in case it is a secret.
    let checked = |key: &str, fits: fn(&str) -> bool, rule: &str| match node.get(key).text()? {
        Some(text) if !fits(&text) => Err(node.get(key).fault(rule)),
        text => Ok(text),
    };
    let variable = |key: &str| {
        let name = checked(
            key,
            |name| is_variable(name) || name == "harness-login",
            "must be the name of a variable, such as OPENAI_API_KEY",
        )?;
        Ok::<_, SetupFault>(
            name.filter(|name| is_variable(name))
                .map(|name| format!("${{{name}}}")),
        )
    };
    Ok(Model {
        model: node.get("model").required_text()?,
        provider: node.get("provider").text()?,
        base_url: variable("endpoint")?.or(checked(
            "base_url",
            is_plain_url,
            "must be a plain http(s) URL with no credentials, query or fragment",
        )?),
        api_key: variable("credential")?.or(checked(
            "placeholder_key",
            is_placeholder,
            "must be a short lower-case word such as none, never a real key",
        )?),
        api_mode: node.get("api_mode").text()?,
    })
}

fn unit<const N: usize>(keys: [(&str, Option<String>); N]) -> Unit {
    keys.into_iter()
        .filter_map(|(key, value)| Some((key.into(), value?.into())))
        .collect()
}

pub(super) fn read(
    package: &Node<'_>,
    models: &Models,
) -> Result<BTreeMap<String, Checked<Unit>>, SetupFault> {
    let mut units = BTreeMap::new();
    for (role, node) in package
        .get("inference")
        .entries()?
        .into_iter()
        .filter(|(role, node)| *role != "models" && !node.is_absent())
    {
        units.insert(
            format!("inference.{role}"),
            inference_unit(role, &node, models),
        );
    }
    let extensions = package.get("extensions");
    // Other harnesses' extensions are theirs, but a name close to ours is a typo.
    if let Some((_, slip)) = extensions
        .entries()?
        .into_iter()
        .find(|(key, _)| *key != "hermes" && !suggestion(key, ["hermes"]).is_empty())
    {
        return Err(slip.fault("unknown field; did you mean \"hermes\"?"));
    }
    extensions.get("hermes").only(&["config"])?;
    let mut claimed: Vec<(String, &str)> = Vec::new();
    for (key, node) in extensions.get("hermes").get("config").entries()? {
        let unit = setting(key, &node).and_then(|unit| {
            let clash = claimed
                .iter()
                .find(|(path, _)| unit.keys().any(|own| overlaps(own, path)));
            clash.map_or(Ok(unit), |(path, other)| {
                Err(node.fault(&format!("sets {path}, and so does \"{other}\"; keep one")))
            })
        });
        for path in unit.iter().flat_map(|unit| unit.keys()) {
            claimed.push((path.clone(), key));
        }
        if units.insert(key.into(), unit).is_some() {
            return Err(node.fault("is the name of an inference unit, not a Hermes setting"));
        }
    }
    Ok(units)
}

fn inference_unit(role: &str, node: &Node<'_>, models: &Models) -> Checked<Unit> {
    let named = |node: &Node<'_>| {
        models
            .named(node)?
            .ok_or_else(|| node.fault("must name a model"))
    };
    let provider = |model: &Model, node: &Node<'_>| {
        model
            .provider
            .clone()
            .ok_or_else(|| node.fault("the model that it names needs a provider"))
    };
    if role == "fallbacks" {
        let entry = |node: &Node<'_>| {
            named(node).and_then(|model| {
                Ok(json!({"provider": provider(&model, node)?, "model": model.model}))
            })
        };
        let items = if node.value.is_array() {
            node.items()?
        } else {
            vec![node.clone()]
        };
        return Ok([(
            "fallback_providers".into(),
            items.iter().map(entry).collect::<Checked<Value>>()?,
        )]
        .into());
    }
    let model = named(node)?;
    Ok(match role {
        "unattended" => unit([
            ("cron.model_provider", Some(provider(&model, node)?)),
            ("cron.model", Some(model.model)),
        ]),
        "delegation" => unit([
            ("delegation.model", Some(model.model)),
            ("delegation.provider", model.provider),
        ]),
        _ => unit([
            ("model.default", Some(model.model)),
            ("model.provider", model.provider),
            ("model.base_url", model.base_url),
            ("model.api_key", model.api_key),
            ("model.api_mode", model.api_mode),
        ]),
    })
}

/// Whether two dotted keys are the same, or one lies inside the other.
fn overlaps(a: &str, b: &str) -> bool {
    let inside = |inner: &str, outer: &str| {
        inner
            .strip_prefix(outer)
            .is_some_and(|rest| rest.is_empty() || rest.starts_with('.'))
    };
    inside(a, b) || inside(b, a)
}

fn setting(key: &str, node: &Node<'_>) -> Checked<Unit> {
    const INFERENCE: [&str; 5] = [
        "model",
        "cron.model",
        "delegation.model",
        "delegation.provider",
        "fallback_providers",
    ];
    node.unambiguous()?;
    if key
        .split('.')
        .any(|part| part.is_empty() || part.trim() != part)
    {
        return Err(node.fault("is not a dotted key such as agent.max_turns"));
    }
    let mut leaves = Unit::new();
    flatten(key.into(), node.value, &mut leaves);
    for (path, value) in &leaves {
        if path.starts_with("cron.model") || INFERENCE.iter().any(|owned| overlaps(path, owned)) {
            return Err(node.fault(&format!(
                "{path} belongs to \"inference\"; declare it there"
            )));
        }
        let mut literal = None;
        inline::visit_inline(
            &mut value.clone(),
            &mut path.split('.').map(Into::into).collect(),
            &mut |path, value| {
                let placeholder = path.last().is_some_and(|name| name == "api_key")
                    && value.as_str().is_some_and(is_placeholder);
                literal = literal.take().or((!placeholder).then(|| path.join(".")));
            },
        );
        if let Some(path) = literal {
            return Err(node.fault(&format!(
                "{path} is a literal secret; put it in .env and write \"${{NAME}}\" here"
            )));
        }
    }
    Ok(leaves)
}

/// A map whose keys hold dots cannot be addressed key by key, so it stays one value.
fn flatten(path: String, value: &Value, leaves: &mut Unit) {
    match value.as_object().filter(|map| {
        !map.is_empty() && map.keys().all(|key| !key.contains('.') && !key.is_empty())
    }) {
        Some(map) => {
            for (key, child) in map {
                flatten(format!("{path}.{key}"), child, leaves);
            }
        }
        None => drop(leaves.insert(path, value.clone())),
    }
}
