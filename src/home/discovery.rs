//! Finds a home, its flavour and its profiles.

use itertools::Itertools;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::io::dir::Database;
use super::io::files::{self, expand_tilde};
use super::{ACCESS, CONFIG, ProfileDir, STATE};
use crate::container::Container;
use crate::model::error::Context;
use crate::model::{Error, Flavor, ProfileName, Result, StoreKind};
use crate::text::suggestion;

/// Marks a home that `steward demo` wrote.
pub const DEMO_MARKER: &str = ".steward-demo";
pub const PROFILES: &str = "profiles";
const TRY_THE_DEMO: &str =
    "Name a home with --home DIR or HERMES_HOME, or look around with `steward demo`.";

#[derive(Clone, Debug)]
pub struct Home {
    /// Canonical.
    pub root: PathBuf,
    pub flavor: Flavor,
    /// The one profile asked for, if any.
    pub scope: Option<ProfileName>,
    pub container: Option<Arc<Container>>,
}

impl Home {
    pub fn discover(
        given: Option<&Path>,
        profile: Option<&str>,
        flavor: Option<Flavor>,
    ) -> Result<Self> {
        let named = given
            .map(Path::to_owned)
            .unwrap_or_else(|| default_location(flavor));
        let named = std::path::absolute(expand_tilde(&named)).cannot("find", &named)?;
        if !named.is_dir() {
            let denied = named
                .metadata()
                .is_err_and(|error| error.kind() == std::io::ErrorKind::PermissionDenied);
            return Err(if denied {
                Error::failed(format!("you may not read {}", named.display()))
                    .hint("Run Steward as the home's owner.")
            } else {
                Error::failed(format!("there is no Hermes home at {}", named.display()))
                    .hint(TRY_THE_DEMO)
            });
        }
        // The path as named comes first, because a profile may be a link to a folder elsewhere.
        let resolved = named.canonicalize().cannot("find", &named)?;
        let (root, own) = climb(&named)
            .or_else(|| climb(&resolved))
            .map_or((resolved, None), |(root, name)| (root, Some(name)));
        let root = root.canonicalize().cannot("find", &root)?;
        std::fs::read_dir(&root)
            .cannot("read", &root)
            .map_err(|error| error.hint("Run Steward as the home's owner."))?;
        if !has_signs(&root) {
            return Err(Error::failed(format!(
                "{} is not a Hermes home: it has no config.yaml, cron or state.db",
                root.display()
            ))
            .hint(TRY_THE_DEMO));
        }
        let mut home = Self {
            root,
            flavor: flavor.unwrap_or_default(),
            scope: None,
            container: None,
        };
        home.flavor = flavor.unwrap_or_else(|| home.detect_flavor());
        home.scope = profile
            .or(own.as_deref())
            .map(|name| home.profile(name).map(|dir| dir.name))
            .transpose()?;
        Ok(home)
    }

    /// A home that may not be there, for a recorder that must be able to say so.
    pub fn unseen(given: Option<&Path>, profile: Option<&str>, flavor: Option<Flavor>) -> Self {
        let named = expand_tilde(&given.map_or_else(|| default_location(flavor), Path::to_owned));
        let (root, own) = climb(&named).map_or((named, None), |(root, name)| (root, Some(name)));
        Self {
            root: files::resolve(&root).unwrap_or(root),
            flavor: flavor.unwrap_or_default(),
            scope: profile.or(own.as_deref()).map(Into::into),
            container: None,
        }
    }

    pub fn has_signs(&self) -> bool {
        has_signs(&self.root)
    }

    /// The home of a container: the one that it names itself, or the given one of its mounts.
    pub fn in_container(
        mut container: Container,
        given: Option<&Path>,
        profile: Option<&str>,
    ) -> Result<Self> {
        let foreign_source = container.foreign_source();
        if let Some(source) = &foreign_source
            && given.is_none()
        {
            let message = format!(
                "the container {} has its home from {}, which is not a path on this host",
                container.name,
                source.display()
            );
            return Err(Error::failed(message).hint(
                "If it is a folder that you mounted, as with Docker Desktop, add --home DIR. \
                 If it is a named volume, run Steward inside the container.",
            ));
        }
        let folder = given.map_or_else(|| container.home(), |given| Ok(given.into()))?;
        let home = Self::discover(Some(&folder), profile, Some(Flavor::Hermes))?;
        if foreign_source.is_some() && container.mounts.to_inside(&home.root).is_none() {
            container = container.with_home_at(&home.root)?;
        }
        if container.mounts.to_inside(&home.root).is_none() {
            return Err(Error::usage(format!(
                "the container {} does not have {} mounted",
                container.name,
                home.root.display()
            ))
            .hint("Leave --home out, and Steward finds it."));
        }
        Ok(Self {
            container: Some(Arc::new(container)),
            ..home
        })
    }

    fn detect_flavor(&self) -> Flavor {
        let marked = [ACCESS, "agents.json", "orchestrator.lock"]
            .iter()
            .any(|name| self.root.join(name).is_file());
        let has_bindings = || {
            let root = self.root_profile();
            let found = root.db(Database::State, |db| db.has_table("bindings"));
            found.present() == Some(&true)
        };
        if marked || has_bindings() {
            Flavor::Orchestrator
        } else {
            Flavor::Hermes
        }
    }

    pub fn scope_or_root(&self) -> ProfileName {
        self.scope.clone().unwrap_or_else(ProfileName::root)
    }

    pub fn is_demo(&self) -> bool {
        self.root.join(DEMO_MARKER).is_file()
    }

    pub fn root_profile(&self) -> ProfileDir {
        ProfileDir {
            name: ProfileName::root(),
            dir: self.root.clone(),
            root: self.root.clone(),
            prefix: String::new(),
            flavor: self.flavor,
            container: self.container.clone(),
        }
    }

    /// The root first, then the others by name.
    pub fn profiles(&self) -> Vec<ProfileDir> {
        let folder = self.root.join(PROFILES);
        let mut names = self
            .root_profile()
            .list(StoreKind::Profiles, PROFILES)
            .into_present()
            .unwrap_or_default();
        names.retain(|name| {
            !name.starts_with('.')
                && !matches!(name.as_str(), "default" | "node_modules")
                && may_be_a_folder(&folder.join(name))
                && !folder.join(".deleted").join(name).exists()
        });
        let others = names.into_iter().map(|name| ProfileDir {
            dir: folder.join(&name),
            prefix: format!("profiles/{name}/"),
            name: name.into(),
            ..self.root_profile()
        });
        [self.root_profile()].into_iter().chain(others).collect()
    }

    pub fn profile(&self, name: &str) -> Result<ProfileDir> {
        let profiles = self.profiles();
        if let Some(dir) = profiles.iter().find(|dir| &*dir.name == name) {
            return Ok(dir.clone());
        }
        let mut names = profiles.iter().map(|dir| &*dir.name);
        let guess = suggestion(name, names.clone());
        let error = Error::usage(format!("this home has no profile \"{name}\"{guess}"));
        Err(error.hint(format!("Its profiles are: {}.", names.join(", "))))
    }
}

/// Whether a folder holds anything that a home would.
fn has_signs(root: &Path) -> bool {
    let signs = [
        CONFIG,
        STATE,
        "cron",
        PROFILES,
        "SOUL.md",
        ".env",
        "sessions",
        "AGENTS.md",
        ACCESS,
    ];
    signs.iter().any(|sign| root.join(sign).exists())
}

fn default_location(flavor: Option<Flavor>) -> PathBuf {
    let (variable, usual) = match flavor {
        Some(Flavor::Orchestrator) => ("SUPERCODE_ORCHESTRATOR_HOME", "~/.supercode/orchestrator"),
        _ => ("HERMES_HOME", "~/.hermes"),
    };
    std::env::var_os(variable)
        .filter(|value| !value.is_empty())
        .map_or(usual.into(), PathBuf::from)
}

/// An entry that we may not look at is kept, so that its files are reported as unreadable.
fn may_be_a_folder(path: &Path) -> bool {
    match path.metadata() {
        Ok(found) => found.is_dir(),
        Err(error) => error.kind() == std::io::ErrorKind::PermissionDenied,
    }
}

/// The root and the profile's name, when `dir` is `<root>/profiles/<name>`.
fn climb(dir: &Path) -> Option<(PathBuf, String)> {
    let profiles = dir.parent().filter(|parent| parent.ends_with("profiles"))?;
    Some((profiles.parent()?.into(), dir.file_name()?.to_str()?.into()))
}
