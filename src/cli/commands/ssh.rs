//! `steward ssh`, and what `fleet` shares with it.

use std::ffi::OsStr;
use std::fs::File;
use std::io::IsTerminal;
use std::os::fd::AsFd;
use std::os::unix::fs::FileTypeExt;
use std::os::unix::process::ExitStatusExt;
use std::path::PathBuf;

use super::interface::require_terminal;
use super::*;
use crate::cli::consent::agrees;
use crate::cli::flags::Global;
use crate::config::ConfigFile;
use crate::model::error::Context as _;
use crate::remote::binaries::Binaries;
use crate::remote::install;
use crate::remote::script::{ABSENT, Script, VERSION, Wanted};
use crate::remote::ssh::{Ssh, cannot_start};
use crate::remote::target::Target;

/// Open the interface on another host, or run a command there; offers to copy Steward first
#[derive(Args)]
pub struct Arguments {
    /// A host as ssh knows it
    host: String,
    #[command(flatten)]
    reach: Reach,
    /// After --, the command to run there; its exit code becomes ours
    #[arg(last = true)]
    arguments: Vec<String>,
}

#[derive(Args)]
pub struct Reach {
    /// An ssh config other than the user's own
    #[arg(long, value_name = "FILE")]
    ssh_config: Option<PathBuf>,
    /// Copy Steward to a host that lacks this version, without asking
    #[arg(long)]
    pub install: bool,
    /// A folder of unpacked release archives, for hosts on which this binary does not run
    #[arg(
        long,
        env = "STEWARD_BINARIES",
        value_name = "DIR",
        hide_env_values = true
    )]
    binaries: Option<PathBuf>,
}

impl Reach {
    pub fn ssh(&self) -> Result<Ssh> {
        if let Some(file) = &self.ssh_config {
            File::open(file).cannot("read", file)?;
        }
        Ok(Ssh::new(self.ssh_config.clone()))
    }

    pub fn binaries(&self) -> Binaries {
        Binaries::at(self.binaries.clone())
    }
}

/// A place named on the command line replaces the one saved for the host.
pub fn target(name: &str, global: &Global, config: &ConfigFile) -> Target {
    let saved = config
        .hosts
        .as_ref()
        .and_then(|hosts| hosts.get(name)?.clone());
    let saved = saved.unwrap_or_default();
    Target {
        name: name.into(),
        home: global
            .home
            .as_ref()
            .map(|home| home.display().to_string())
            .or(saved.home),
        container: typed(global.container.as_ref(), "STEWARD_CONTAINER").or(saved.container),
    }
}

/// The options that mean the same on every host.
pub fn passed_on(global: &Global) -> Vec<String> {
    let options = [
        global
            .profile
            .as_ref()
            .map(|name| format!("--profile={name}")),
        global.now.map(|now| format!("--now={}", now.timestamp())),
        global.read_only.then(|| "--read-only".into()),
    ];
    options.into_iter().flatten().collect()
}

/// A value that came from this machine's environment says nothing about another machine.
fn typed(value: Option<&impl AsRef<OsStr>>, variable: &str) -> Option<String> {
    let value = value?.as_ref();
    (std::env::var_os(variable).as_deref() != Some(value)).then(|| value.to_string_lossy().into())
}

fn choice(value: Option<impl ValueEnum>) -> Option<String> {
    Some(value?.to_possible_value()?.get_name().into())
}

/// The value that the far command gives to an option.
fn given(words: &[String], option: &str) -> Option<String> {
    let mut words = words.iter().take_while(|word| *word != "--");
    while let Some(word) = words.next() {
        match word.split_once('=') {
            Some((name, value)) if name == option => return Some(value.into()),
            None if word == option => return words.next().cloned(),
            _ => {}
        }
    }
    None
}

/// Our own options for the far Steward, less those that its command repeats, and then that command.
fn far_arguments(global: &Global, target: &Target, command: Vec<String>) -> Vec<String> {
    let valued = [
        ("door", choice(global.door)),
        ("flavor", choice(global.flavor)),
        ("hermes", typed(global.hermes.as_ref(), "STEWARD_HERMES")),
        (
            "state-dir",
            typed(global.state_dir.as_ref(), "STEWARD_STATE_DIR"),
        ),
    ];
    let mut options = target.arguments(&passed_on(global));
    options.extend(global.json.then(|| "--json".into()));
    for (name, value) in valued {
        options.extend(value.map(|value| format!("--{name}={value}")));
    }
    options.retain(|option| {
        option
            .split_once('=')
            .is_none_or(|(name, _)| given(&command, name).is_none())
    });
    [options, command].concat()
}

pub fn run(global: &Global, arguments: Arguments, out: &mut Out) -> Result<Exit> {
    let Arguments {
        host,
        reach,
        arguments: command,
    } = arguments;
    if command.is_empty() {
        require_terminal(global).map_err(|error| {
            error.hint("Name a command to run there, as in `steward ssh HOST -- check`.")
        })?;
    }
    let mut target = target(&host, global, &ConfigFile::load()?);
    target.home = given(&command, "--home").or(target.home);
    let line = Script::Run.line(
        &Wanted::ThisVersion,
        &far_arguments(global, &target, command),
    );
    let ssh = reach.ssh()?;
    // One login is enough for a host that has Steward. But ssh would swallow piped input in an
    // attempt that fails, so then the host is looked at first.
    let mut code = if reach.install && has_piped_input() {
        ABSENT
    } else {
        attach(&ssh, &host, &line)?
    };
    if code == ABSENT {
        if !reach.install && !std::io::stdin().is_terminal() {
            return Err(not_copied(&host));
        }
        let login = ssh.with(&["-C"]).shared(&host);
        equip(&login.ssh, &target, &reach, out)?;
        code = attach(&login.ssh, &host, &line)?;
    }
    if code == ABSENT {
        return Err(
            Error::failed(format!("Steward is gone from {host} since it was copied"))
                .hint("Check that the user's folder there outlasts a login."),
        );
    }
    // `Exit` has only Steward's own codes, and this one may be ssh's or a signal's.
    std::process::exit(code)
}

fn has_piped_input() -> bool {
    let input = std::io::stdin()
        .as_fd()
        .try_clone_to_owned()
        .map(File::from);
    input
        .and_then(|input| input.metadata())
        .is_ok_and(|input| !input.file_type().is_char_device())
}

fn attach(ssh: &Ssh, host: &str, line: &str) -> Result<i32> {
    // A far terminal mixes the two outputs and changes line ends, so it is for a person only.
    let is_for_a_person = std::io::stdin().is_terminal()
        && std::io::stdout().is_terminal()
        && std::io::stderr().is_terminal();
    let status = ssh
        .attached(host, line, is_for_a_person)
        .status()
        .map_err(cannot_start)?;
    Ok(status
        .code()
        .unwrap_or_else(|| 128 + status.signal().unwrap_or(0)))
}

fn not_copied(host: &str) -> Error {
    Error::needs_operator(format!(
        "{host} does not have {VERSION}, and nothing was copied"
    ))
    .hint("Add --install to copy it there.")
}

fn equip(ssh: &Ssh, target: &Target, reach: &Reach, out: &mut Out) -> Result<()> {
    let host = &target.name;
    let binaries = reach.binaries();
    let Some(offer) = install::offer(ssh, target, &binaries)? else {
        return Ok(());
    };
    if !reach.install {
        out.say(&format!(
            "{host} does not have {VERSION}. It would go in {}.",
            offer.folder
        ));
        if !agrees("Copy it there?") {
            return Err(not_copied(host));
        }
    }
    out.working(&format!("copying Steward to {host}"));
    offer.accept()?;
    out.say(&format!("Copied {VERSION} to {host}:{}.", offer.folder));
    Ok(())
}
