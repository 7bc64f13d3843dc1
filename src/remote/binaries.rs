//! The binaries on this machine that may run on a host. Nothing is downloaded.

use crate::home::io::files;
use crate::text::shell_word;
use std::path::PathBuf;

const RELEASE: &str = concat!("steward-", env!("CARGO_PKG_VERSION"));

/// In Rust's words, such as `linux` and `aarch64`.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Platform {
    system: String,
    machine: String,
}

impl Platform {
    pub fn from_uname(system: &str, machine: &str) -> Self {
        let machine = match machine {
            "arm64" => "aarch64",
            "amd64" => "x86_64",
            other => other,
        };
        Self {
            system: system.to_lowercase().replace("darwin", "macos"),
            machine: machine.into(),
        }
    }

    fn is_ours(&self) -> bool {
        self.system == std::env::consts::OS && self.machine == std::env::consts::ARCH
    }

    /// The target of the release archive for it, if there is one.
    fn release_target(&self) -> Option<&'static str> {
        match (self.system.as_str(), self.machine.as_str()) {
            ("linux", "x86_64") => Some("x86_64-unknown-linux-gnu"),
            ("linux", "aarch64") => Some("aarch64-unknown-linux-gnu"),
            ("macos", "aarch64") => Some("aarch64-apple-darwin"),
            _ => None,
        }
    }

    /// Whether an unpacked archive of this name is this version's, for this platform.
    fn suits(&self, archive: &str) -> bool {
        let system = self.system.replace("macos", "darwin");
        archive
            .strip_prefix(&format!("{RELEASE}-{}-", self.machine))
            .is_some_and(|rest| rest.contains(&system))
    }
}

impl std::fmt::Display for Platform {
    fn fmt(&self, out: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        write!(out, "{} on {}", self.system, self.machine)
    }
}

/// The folder in which the operator has unpacked release archives.
#[derive(Clone, Debug)]
pub struct Binaries(PathBuf);

impl Binaries {
    pub fn at(named: Option<PathBuf>) -> Self {
        let usual = || {
            let folders = directories::ProjectDirs::from("", "", "steward")?;
            Some(folders.data_dir().join("binaries"))
        };
        Self(named.or_else(usual).unwrap_or_else(|| "binaries".into()))
    }

    /// In the order to try them. This binary may need a C library that the host lacks.
    pub fn candidates(&self, platform: &Platform) -> Vec<PathBuf> {
        let own = if platform.is_ours() {
            std::env::current_exe().ok()
        } else {
            None
        };
        let mut archives = files::names_in(&self.0).unwrap_or_default();
        archives.sort();
        let supplied = archives
            .into_iter()
            .filter(|name| platform.suits(name))
            .map(|name| self.0.join(name).join("steward"))
            .filter(|path| path.is_file());
        own.into_iter().chain(supplied).collect()
    }

    pub fn what_to_build(&self, platform: &Platform) -> String {
        let Some(target) = platform.release_target() else {
            return "Build it on that host: in Steward's source, run `cargo install --locked --path .`"
                .into();
        };
        format!(
            "In Steward's source run `.ci/release {target}`, then add `--binaries target/dist`, or \
             unpack {RELEASE}-{target}.tar.gz in {}",
            shell_word(&self.0.to_string_lossy())
        )
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_archive_must_match_the_version_the_machine_and_the_system() {
        let mac = Platform::from_uname("Darwin", "arm64");
        let pi = Platform::from_uname("Linux", "aarch64");
        let named = |target: &str| format!("{RELEASE}-{target}");
        assert!(mac.suits(&named("aarch64-apple-darwin")));
        assert!(!mac.suits(&named("aarch64-unknown-linux-gnu")));
        assert!(pi.suits(&named("aarch64-unknown-linux-musl")));
        assert!(!pi.suits(&named("x86_64-unknown-linux-gnu")));
        assert!(!pi.suits("steward-0.0.1-aarch64-unknown-linux-gnu"));
    }
}
