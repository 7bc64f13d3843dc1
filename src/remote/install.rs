//! Copies Steward to a host. The copy has one path, so each version takes the place of the last.

use std::fs::File;
use std::io::{Read, Seek};
use std::path::{Path, PathBuf};
use std::process::Stdio;
use std::time::Duration;

use sha2::{Digest, Sha256};

use super::binaries::{Binaries, Platform};
use super::script::{Script, VERSION, Wanted};
use super::ssh::{Answer, Ssh};
use super::target::Target;
use crate::model::error::Context as _;
use crate::model::{Error, Result};

/// The exit code of `receive.sh` for a binary that arrived whole but is of no use there.
const DOES_NOT_RUN: i32 = 98;
/// Enough for a slow link, or for a password to be found.
const PATIENCE: Duration = Duration::from_secs(15 * 60);

/// What would be copied, and where to. Nothing has been written yet.
pub struct Offer<'a> {
    ssh: &'a Ssh,
    host: &'a str,
    binaries: &'a Binaries,
    platform: Platform,
    candidates: Vec<PathBuf>,
    pub folder: String,
}

/// Looks at the host. `None` means that it has this version already.
pub fn offer<'a>(
    ssh: &'a Ssh,
    target: &'a Target,
    binaries: &'a Binaries,
) -> Result<Option<Offer<'a>>> {
    let host = target.name.as_str();
    let line = Script::Probe.line(&Wanted::ThisVersion, target.home.as_slice());
    let answer = ssh.collect(host, &line, Stdio::null(), PATIENCE)?;
    let told = |key: &str| {
        let lead = format!("steward-probe {key} ");
        answer
            .stdout
            .lines()
            .find_map(|line| line.strip_prefix(&lead))
    };
    if told("found").is_some() {
        return Ok(None);
    }
    let (Some(0), Some(system), Some(machine), Some(folder)) =
        (answer.code, told("system"), told("machine"), told("folder"))
    else {
        return Err(
            Error::failed(format!("cannot look at {host}: {}", why(&answer)))
                .hint("Check that ssh can log in there and run sh."),
        );
    };
    if let Some(home) = told("inside") {
        return Err(Error::failed(format!(
            "on {host} the copy would go to {folder}, which is inside the Hermes home {home}"
        ))
        .hint(
            "Set XDG_DATA_HOME there to a folder outside the home, or put steward on its PATH.",
        ));
    }
    let platform = Platform::from_uname(system, machine);
    let candidates = binaries.candidates(&platform);
    if candidates.is_empty() {
        return Err(Error::needs_operator(format!(
            "{host} is {platform}, and there is no {VERSION} for that here"
        ))
        .hint(binaries.what_to_build(&platform)));
    }
    Ok(Some(Offer {
        ssh,
        host,
        binaries,
        platform,
        candidates,
        folder: folder.into(),
    }))
}

impl Offer<'_> {
    /// Sends each candidate in turn, until one runs there.
    pub fn accept(&self) -> Result<()> {
        let mut refusals = Vec::new();
        for binary in &self.candidates {
            let answer = self.send(binary)?;
            match answer.code {
                Some(0) => return Ok(()),
                Some(DOES_NOT_RUN) => {
                    refusals.push(format!("{} says \"{}\"", binary.display(), why(&answer)))
                }
                _ => {
                    let place = format!("{}:{}", self.host, self.folder);
                    let message = format!("cannot copy Steward to {place}: {}", why(&answer));
                    let hint = "No partial copy will be run. Mend that, and try again.";
                    return Err(Error::failed(message).hint(hint));
                }
            }
        }
        Err(Error::needs_operator(format!(
            "no binary here runs as {VERSION} on {}: {}",
            self.host,
            refusals.join("; ")
        ))
        .hint(self.binaries.what_to_build(&self.platform)))
    }

    fn send(&self, binary: &Path) -> Result<Answer> {
        let mut file = File::open(binary).cannot("read", binary)?;
        let digest = digest_and_rewind(&mut file).cannot("read", binary)?;
        let line = Script::Receive.line(&Wanted::ThisVersion, &[digest]);
        self.ssh.collect(self.host, &line, file.into(), PATIENCE)
    }
}

fn why(answer: &Answer) -> String {
    if answer.timed_out {
        return format!("no answer in {} minutes", PATIENCE.as_secs() / 60);
    }
    answer
        .last_words()
        .unwrap_or_else(|| "it ended without a word".into())
}

/// In pieces, because a fleet sends to many hosts at once.
fn digest_and_rewind(file: &mut File) -> std::io::Result<String> {
    let mut hash = Sha256::new();
    let mut buffer = [0; 64 << 10];
    while let count @ 1.. = file.read(&mut buffer)? {
        hash.update(&buffer[..count]);
    }
    file.rewind()?;
    Ok(hex::encode(hash.finalize()))
}
