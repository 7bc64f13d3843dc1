//! The operator's own keys and theme.

use crate::config::{ConfigFile, Switch};
use crate::model::error::{Cause, Result};
use crate::text::tone::Tone;
use crate::tui::keymap::Keymap;
use crate::tui::theme::Theme;

#[derive(Clone, Debug)]
pub struct Config {
    pub keymap: Keymap,
    pub theme: Theme,
    /// Capture the mouse, for terminals that do not turn the wheel into arrow keys themselves.
    pub mouse: bool,
}

pub fn load(file: &ConfigFile) -> Result<Config> {
    let variable = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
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
    build(file, theme).map_err(|why| file.fault(why))
}

#[cfg(test)]
pub fn parse(bytes: &[u8], theme: Theme) -> Result<Config, Cause> {
    build(&ConfigFile::parse(bytes)?, theme)
}

fn build(file: &ConfigFile, mut theme: Theme) -> Result<Config, Cause> {
    for (tone, name) in file.theme.iter().flatten() {
        let tone: Tone =
            serde_yaml::from_value(tone.as_str().into()).map_err(|why| format!("theme: {why}"))?;
        let colour = name.trim().parse().map_err(|_| {
            format!("theme: \"{name}\" is not a colour; write blue, lightred, 208 or \"#ff8800\"")
        })?;
        theme.colours.insert(tone, colour);
    }
    theme.ascii = file
        .ascii
        .map_or(theme.ascii, |ascii| ascii == Switch::True);
    Ok(Config {
        keymap: Keymap::new(&file.keys.clone().unwrap_or_default())?,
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
