//! The operator's own keys and theme, from `steward/config.yaml` in their config directory.

use crate::home::io::files;
use crate::home::io::files::MAX_TEXT_BYTES;
use crate::model::error::{Cause, Error, Result};
use crate::tui::doc::Tone;
use crate::tui::keymap::Keymap;
use crate::tui::theme::Theme;
use serde::Deserialize;
use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

const VERSION: u32 = 1;

#[derive(Clone, Debug)]
pub struct Config {
    pub keymap: Keymap,
    pub theme: Theme,
    /// Capture the mouse, for terminals that do not turn the wheel into arrow keys themselves.
    pub mouse: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, deny_unknown_fields)]
struct File {
    #[serde(rename = "version")]
    _version: Option<u32>,
    keys: Option<BTreeMap<String, String>>,
    theme: Option<HashMap<Tone, String>>,
    ascii: Option<Switch>,
    mouse: Option<Switch>,
}

#[derive(Clone, Copy, Deserialize, PartialEq)]
#[serde(rename_all = "lowercase")]
enum Switch {
    #[serde(alias = "yes", alias = "on")]
    True,
    #[serde(alias = "no", alias = "off")]
    False,
}

pub fn load() -> Result<Config> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let usual = || {
        Some(
            directories::ProjectDirs::from("", "", "steward")?
                .config_dir()
                .join("config.yaml"),
        )
    };
    let named = variable("STEWARD_CONFIG").map(PathBuf::from);
    let path = named.clone().or_else(usual).unwrap_or_default();
    let bytes = match files::read(&path, MAX_TEXT_BYTES) {
        Err(error) if named.is_none() && (files::is_missing(&error) || !path.exists()) => {
            Ok(Vec::new())
        }
        other => other.map_err(Cause::from),
    };
    // With no locale at all, as in many containers, the terminal is still almost surely UTF-8.
    let locale = ["LC_ALL", "LC_CTYPE", "LANG"]
        .into_iter()
        .find_map(variable)
        .map(|name| name.to_lowercase().replace('-', ""));
    let theme = Theme {
        no_colour: variable("NO_COLOR").is_some(),
        ascii: locale.is_some_and(|name| !name.contains("utf8")),
        ..Theme::default()
    };
    bytes.and_then(|bytes| parse(&bytes, theme)).map_err(|why| {
        Error::failed(path.display().to_string())
            .because(why)
            .hint("Mend that file, or remove it to get the defaults.")
    })
}

pub fn parse(bytes: &[u8], mut theme: Theme) -> Result<Config, Cause> {
    let text = crate::syntax::from_editor(bytes)?;
    let loosely: serde_yaml::Value = serde_yaml::from_str(&text)?;
    if loosely["version"]
        .as_u64()
        .is_some_and(|version| version > VERSION.into())
    {
        return Err(format!("it is for a newer Steward; this one reads version {VERSION}").into());
    }
    let file: File = if loosely.is_null() {
        File::default()
    } else {
        serde_yaml::from_str(&text)?
    };
    for (tone, name) in file.theme.unwrap_or_default() {
        theme.colours.insert(
            tone,
            name.trim().parse().map_err(|_| {
                format!(
                    "theme: \"{name}\" is not a colour; write blue, lightred, 208 or \"#ff8800\""
                )
            })?,
        );
    }
    theme.ascii = file
        .ascii
        .map_or(theme.ascii, |ascii| ascii == Switch::True);
    Ok(Config {
        keymap: Keymap::new(&file.keys.unwrap_or_default())?,
        theme,
        mouse: file.mouse == Some(Switch::True),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_config_sets_keys_and_colours_and_its_faults_are_named() {
        let read = |text: &str| parse(text.as_bytes(), Theme::default());
        let config = read(
            "\u{feff}keys:\r\n  jobs: 9\r\ntheme: {bad: blue}\r\nmouse: true\r\nascii: yes\r\n",
        )
        .unwrap();
        assert_eq!(
            config.keymap.label(crate::tui::keymap::KeyAction::Tab(0)),
            "9"
        );
        assert_eq!(
            (
                config.theme.style(Tone::Bad).fg,
                config.mouse,
                config.theme.ascii
            ),
            (Some(ratatui::style::Color::Blue), true, true)
        );
        assert!(
            read("theme: {bad: bleu}")
                .unwrap_err()
                .to_string()
                .contains("not a colour")
        );
        assert!(
            read("\nkyes: {}")
                .unwrap_err()
                .to_string()
                .contains("line 2")
        );
        assert!(
            read("version: 2\nnew: 1")
                .unwrap_err()
                .to_string()
                .contains("newer Steward")
        );
    }
}
