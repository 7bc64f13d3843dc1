//! The shell scripts that run on a host, each as one line that its login shell hands to `sh`.

use itertools::Itertools;

/// What `steward --version` prints.
pub const VERSION: &str = concat!("steward ", env!("CARGO_PKG_VERSION"));
/// The exit code of a script that found no Steward. Steward itself never ends with it.
pub const ABSENT: i32 = 97;

const LOCATE: &str = include_str!("scripts/locate.sh");

#[derive(Clone, Copy)]
pub enum Script {
    Run,
    Survey,
    Probe,
    Receive,
}

/// Which Steward on the host will do.
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Wanted {
    ThisVersion,
    /// This version if it is there, and otherwise another.
    Any,
    Named(String),
}

impl Script {
    pub fn line(self, wanted: &Wanted, arguments: &[String]) -> String {
        let body = match self {
            Self::Run => include_str!("scripts/run.sh"),
            Self::Survey => include_str!("scripts/survey.sh"),
            Self::Probe => include_str!("scripts/probe.sh"),
            Self::Receive => include_str!("scripts/receive.sh"),
        };
        let (wanted, named) = match wanted {
            Wanted::ThisVersion => ("this", ""),
            Wanted::Any => ("any", ""),
            Wanted::Named(path) => ("named", path.as_str()),
        };
        let script = on_one_line(LOCATE) + &on_one_line(body);
        let words = [&script, "sh", VERSION, wanted, named]
            .into_iter()
            .chain(arguments.iter().map(String::as_str))
            .map(quoted)
            .join(" ");
        format!("exec sh -c {}", words)
    }
}

/// csh allows no line break between quotes.
fn on_one_line(script: &str) -> String {
    let mut joined = String::new();
    for line in script.lines().map(str::trim) {
        if line.is_empty() || line.starts_with('#') {
            continue;
        }
        let opens_block = [" then", " do", " {"].iter().any(|end| line.ends_with(end));
        joined += line;
        joined += if opens_block { " " } else { "; " };
    }
    joined
}

/// Between single quotes fish still reads `\` and csh still reads `!`, so those go outside.
fn quoted(word: &str) -> String {
    let mut quoted = String::from("'");
    for letter in word.chars() {
        match letter {
            '\'' | '\\' | '!' => quoted.extend(['\'', '\\', letter, '\'']),
            _ => quoted.push(letter),
        }
    }
    quoted + "'"
}
