//! The definition of a service that keeps `steward record` running.

use crate::model::error::{Error, Result};
use plist::{Dictionary, Value};

/// The definition for this system's service manager. `command` is the program and its arguments, and
/// `variables` what it needs from the present environment.
pub fn definition(command: &[String], variables: &[(String, String)]) -> Result<String> {
    if command
        .iter()
        .any(|word| word.contains(|letter: char| letter.is_control() && letter != '\n'))
    {
        return Err(Error::usage(
            "a control character cannot stand in a service's command",
        ));
    }
    if cfg!(target_os = "macos") {
        launchd_agent(command, variables)
    } else {
        Ok(systemd_unit(command, variables))
    }
}

fn systemd_unit(command: &[String], variables: &[(String, String)]) -> String {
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
    let start: Vec<String> = command
        .iter()
        .map(|word| quoted(word).replace('$', "$$"))
        .collect();
    let environment: String = variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    format!(
        "# Save as ~/.config/systemd/user/steward-record.service, then:\n\
         #   systemctl --user enable --now steward-record && loginctl enable-linger\n\
         [Unit]\nDescription=Steward records a Hermes home\n\n\
         [Service]\n{environment}ExecStart={}\nRestart=always\nRestartSec=10\n\n\
         [Install]\nWantedBy=default.target\n",
        start.join(" ")
    )
}

fn launchd_agent(command: &[String], variables: &[(String, String)]) -> Result<String> {
    const HOW_TO_START: &str = "<!-- Save as ~/Library/LaunchAgents/steward-record.plist, then:\n     \
        launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/steward-record.plist -->\n";
    let mut agent = Dictionary::from_iter([
        ("Label", Value::from("steward-record")),
        (
            "ProgramArguments",
            Value::Array(command.iter().cloned().map(Value::from).collect()),
        ),
        (
            "EnvironmentVariables",
            Dictionary::from_iter(variables.iter().cloned()).into(),
        ),
        ("RunAtLoad", true.into()),
        ("KeepAlive", true.into()),
    ]);
    // launchd keeps no journal, so without a file a failed alert would leave no trace.
    if let Some(user) = std::env::home_dir() {
        let log = user.join("Library/Logs/steward-record.log");
        agent.insert("StandardErrorPath".into(), log.display().to_string().into());
    }
    let mut xml = Vec::new();
    Value::from(agent)
        .to_writer_xml(&mut xml)
        .map_err(|error| Error::failed("cannot describe the launchd agent").because(error))?;
    let xml = String::from_utf8_lossy(&xml);
    Ok(xml.replacen("<plist", &format!("{HOW_TO_START}<plist"), 1) + "\n")
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_launchd_agent_keeps_each_argument_as_it_was_typed() {
        let command = [
            "/bin/steward",
            "record",
            "--notify=tell \"<a & b>\" $USER\n-->",
        ]
        .map(String::from);
        let text = launchd_agent(&command, &[("PATH".into(), "/a&b".into())]).unwrap();
        let agent = Value::from_reader_xml(text.as_bytes())
            .unwrap()
            .into_dictionary()
            .unwrap();
        assert_eq!(
            agent["ProgramArguments"],
            Value::Array(command.map(Value::from).into())
        );
        assert_eq!(
            agent["EnvironmentVariables"].as_dictionary().unwrap()["PATH"],
            "/a&b".into()
        );
        assert_eq!(agent["KeepAlive"], true.into());
        assert!(text.contains("launchctl bootstrap"));
    }
}
