//! The definition of a service that keeps `steward record` running.

use crate::home::io::files::expand_tilde;
use crate::model::error::{Error, Result};
use plist::{Dictionary, Value};
use std::path::{Path, PathBuf};

/// The variables that Steward, the container engine or a notify command such as `hermes send` goes by.
const PLAIN_VARIABLES: [&str; 7] = [
    "TZ",
    "HERMES_TIMEZONE",
    "DOCKER_HOST",
    "DOCKER_CONTEXT",
    "DOCKER_TLS_VERIFY",
    "CONTAINER_HOST",
    "CONTAINER_CONNECTION",
];
/// The same, for those that name a file or a folder.
const PATH_VARIABLES: [&str; 5] = [
    "STEWARD_CONFIG",
    "HERMES_HOME",
    "XDG_CONFIG_HOME",
    "DOCKER_CONFIG",
    "DOCKER_CERT_PATH",
];
const ENGINE: &str = "STEWARD_CONTAINER_ENGINE";

pub struct Service {
    /// The program and its arguments.
    pub command: Vec<String>,
    pub variables: Vec<(String, String)>,
    /// Where it runs, for a notify command that names a file by a relative path.
    pub folder: Option<String>,
}

/// What a service needs of the present environment, since it starts with almost none and in another folder.
/// `engine` is the container engine that is in use.
pub fn variables(engine: Option<&Path>) -> Vec<(String, String)> {
    let set = |name: &str| std::env::var(name).ok().filter(|value| !value.is_empty());
    let mut variables = Vec::new();
    let mut add = |name: &str, value: Option<String>| {
        variables.extend(value.map(|value| (name.to_owned(), value)));
    };
    let search_path = set("PATH").map(|folders| {
        let folders = std::env::split_paths(&folders).map(|folder| absolute(&folder));
        folders.collect::<Vec<_>>().join(":")
    });
    add("PATH", search_path);
    for name in PATH_VARIABLES {
        add(name, set(name).map(|path| absolute(path.as_ref())));
    }
    for name in PLAIN_VARIABLES {
        add(name, set(name));
    }
    let engine = engine
        .map(Path::to_owned)
        .or(set(ENGINE).map(PathBuf::from));
    add(ENGINE, engine.as_deref().map(program));
    variables
}

fn absolute(path: &Path) -> String {
    let path = Path::new(".").join(expand_tilde(path));
    let whole = std::path::absolute(&path).unwrap_or(path);
    whole.display().to_string()
}

/// A bare name stays one, and is looked up in `PATH`.
fn program(path: &Path) -> String {
    if path.components().count() > 1 {
        absolute(path)
    } else {
        path.display().to_string()
    }
}

/// The definition for this system's service manager.
pub fn definition(service: &Service) -> Result<String> {
    let is_unquotable = |letter: char| letter.is_control() && letter != '\n';
    let values = service.variables.iter().map(|(_, value)| value);
    let mut words = service.command.iter().chain(values);
    // A folder is written without quotes, so it cannot hold a line break either.
    if words.any(|word| word.contains(is_unquotable))
        || service
            .folder
            .iter()
            .any(|folder| folder.contains(char::is_control))
    {
        return Err(Error::usage(
            "a control character cannot stand in a service's command",
        ));
    }
    if cfg!(target_os = "macos") {
        launchd_agent(service)
    } else {
        Ok(systemd_unit(service))
    }
}

fn systemd_unit(service: &Service) -> String {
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
    let start: Vec<String> = service
        .command
        .iter()
        .map(|word| quoted(word).replace('$', "$$"))
        .collect();
    let environment: String = service
        .variables
        .iter()
        .map(|(name, value)| format!("Environment={}\n", quoted(&format!("{name}={value}"))))
        .collect();
    // With the dash, the service still starts once that folder has gone.
    let folder = service.folder.as_ref().map_or(String::new(), |folder| {
        format!("WorkingDirectory=-{}\n", folder.replace('%', "%%"))
    });
    format!(
        "# Save as ~/.config/systemd/user/steward-record.service, then:\n\
         #   systemctl --user enable --now steward-record && loginctl enable-linger\n\
         [Unit]\nDescription=Steward records a Hermes home\n\n\
         [Service]\n{environment}{folder}ExecStart={}\nRestart=always\nRestartSec=10\n\n\
         [Install]\nWantedBy=default.target\n",
        start.join(" ")
    )
}

fn launchd_agent(service: &Service) -> Result<String> {
    const HOW_TO_START: &str = "<!-- Save as ~/Library/LaunchAgents/steward-record.plist, then:\n     \
        launchctl bootstrap gui/$(id -u) ~/Library/LaunchAgents/steward-record.plist -->\n";
    let mut agent = Dictionary::from_iter([
        ("Label", Value::from("steward-record")),
        (
            "ProgramArguments",
            Value::Array(service.command.iter().cloned().map(Value::from).collect()),
        ),
        (
            "EnvironmentVariables",
            Dictionary::from_iter(service.variables.iter().cloned()).into(),
        ),
        ("RunAtLoad", true.into()),
        ("KeepAlive", true.into()),
    ]);
    if let Some(folder) = &service.folder {
        agent.insert("WorkingDirectory".into(), folder.clone().into());
    }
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
        let service = Service {
            command: command.to_vec(),
            variables: vec![("PATH".into(), "/a&b".into())],
            folder: None,
        };
        let text = launchd_agent(&service).unwrap();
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
