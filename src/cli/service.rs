//! The definition of a service that keeps `steward record` running.

use crate::model::error::{Error, Result};

/// `command` is the program and its arguments, and `variables` what it needs from the present environment.
pub fn systemd_unit(command: &[String], variables: &[(String, String)]) -> Result<String> {
    // systemd fills in % and $ even between quotes.
    let quoted = |word: &str| {
        format!(
            "\"{}\"",
            word.replace('\\', "\\\\")
                .replace('"', "\\\"")
                .replace('\n', "\\n")
                .replace('%', "%%")
        )
    };
    if command
        .iter()
        .any(|word| word.contains(|letter: char| letter.is_control() && letter != '\n'))
    {
        return Err(Error::usage(
            "a control character cannot stand in a service's command",
        ));
    }
    let start: Vec<String> = command
        .iter()
        .map(|word| quoted(word).replace('$', "$$"))
        .collect();
    let environment: String = variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    Ok(format!(
        "# Save as ~/.config/systemd/user/steward-record.service, then:\n\
         #   systemctl --user enable --now steward-record && loginctl enable-linger\n\
         [Unit]\nDescription=Steward records a Hermes home\n\n\
         [Service]\n{environment}ExecStart={}\nRestart=always\nRestartSec=10\n\n\
         [Install]\nWantedBy=default.target\n",
        start.join(" ")
    ))
}
