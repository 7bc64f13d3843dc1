//! The Hermes door: Hermes's own functions, one process for each profile of an apply.

use std::collections::hash_map::Entry;
use std::collections::{BTreeMap, HashMap};
use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::atomic::AtomicBool;
use std::sync::{Mutex, PoisonError};
use std::time::Duration;

use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::bridge::{self, Bridge, Hello, Launch};
use super::inside::Inside;
use super::install::{self, Install};
use super::owner::Owner;
use super::{Door, Fault, Receipt, trial};
use crate::durable;
use crate::home::io::change::Sign;
use crate::home::{Home, Store};
use crate::model::trial::{Ending, Happening};
use crate::model::{Error, ProfileName, sha256};
use crate::plan::{Abilities, Order};

/// An install that answered, and what it can do.
#[derive(Clone, Debug)]
pub struct Hermes {
    install: Install,
    probed: Probed,
}

/// A probe's answer. On disk it is only a cache, so one that does not read is asked for again.
#[derive(Clone, Debug, Serialize, Deserialize)]
struct Probed {
    fingerprint: String,
    hello: Hello,
    abilities: Abilities,
}

impl Probed {
    fn still_holds_for(&self, install: &Install) -> bool {
        self.fingerprint == fingerprint(install, &self.hello)
    }
}

fn fingerprint(install: &Install, hello: &Hello) -> String {
    let signs: Vec<_> = hello
        .witnesses
        .iter()
        .chain([&install.python])
        .map(|path| Sign::of(path))
        .collect();
    sha256(format!("{install:?}{signs:?}{:?}", bridge::MODULES))
}

/// Finds Hermes, and remembers it until an update changes the install.
#[derive(Default)]
pub struct Finder {
    last: Mutex<Option<LastSearch>>,
}

/// The installs that were tried, and what came of it.
type LastSearch = (Vec<Install>, Result<Hermes, Error>);

impl Finder {
    /// Learns Hermes's abilities without touching the home.
    pub fn find(
        &self,
        named: Option<&Path>,
        home: &Home,
        owner: &Owner,
        cache: Option<&Path>,
    ) -> Result<Hermes, Error> {
        let candidates = match &home.container {
            Some(container) => vec![Install::in_container(Inside::locate(
                container, &home.root, named,
            )?)],
            None => install::candidates(named, &home.root, owner)?,
        };
        let mut last = self.last.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some((tried, found)) = &*last
            && *tried == candidates
            && found
                .iter()
                .all(|hermes| hermes.probed.still_holds_for(&hermes.install))
        {
            return found.clone();
        }
        let found = first_that_answers(&candidates, owner, cache);
        *last = Some((candidates, found.clone()));
        found
    }
}

fn first_that_answers(
    candidates: &[Install],
    owner: &Owner,
    cache: Option<&Path>,
) -> Result<Hermes, Error> {
    let mut first_failure = None;
    for install in candidates {
        match recall_or_probe(install, owner, cache) {
            Ok(probed) => {
                return Ok(Hermes {
                    install: install.clone(),
                    probed,
                });
            }
            Err(fault) => {
                first_failure.get_or_insert(format!(
                    "{} cannot run Hermes: {fault}",
                    install.python.display()
                ));
            }
        }
    }
    let why = first_failure.unwrap_or_else(|| "Hermes was not found".into());
    Err(Error::failed(format!(
        "{why}; name it with --hermes PATH, or use --door files on a copy"
    )))
}

fn recall_or_probe(
    install: &Install,
    owner: &Owner,
    cache: Option<&Path>,
) -> Result<Probed, Fault> {
    let Some(cache) = cache else {
        return probe(install, owner);
    };
    let file = cache.join(format!(
        "{}.json",
        &sha256(format!("{:?}{}", install.python, install.inside.is_some()))[..16]
    ));
    if let Ok(bytes) = std::fs::read(&file)
        && let Ok(known) = serde_json::from_slice::<Probed>(&bytes)
        && known.still_holds_for(install)
    {
        return Ok(known);
    }
    let probed = probe(install, owner)?;
    // Without the cache the next start is only slower.
    let _ = durable::private_dir(cache).and_then(|()| {
        durable::replace(
            &file,
            json!(probed).to_string().as_bytes(),
            durable::PRIVATE,
        )
    });
    Ok(probed)
}

/// The probe writes jobs to see how Hermes treats them, so it is given a throwaway home.
fn probe(install: &Install, owner: &Owner) -> Result<Probed, Fault> {
    if let Some(inside) = &install.inside {
        return inside
            .with_scratch(|scratch| probe_in(scratch, install, owner))
            .map_err(|error| Fault::Failed(error.message))?;
    }
    let scratch = tempfile::Builder::new()
        .prefix("steward-probe-")
        .tempdir()?;
    if owner.is_other {
        std::os::unix::fs::chown(scratch.path(), Some(owner.uid), Some(owner.gid))?;
    }
    probe_in(scratch.path(), install, owner)
}

fn probe_in(scratch: &Path, install: &Install, owner: &Owner) -> Result<Probed, Fault> {
    let launch = Launch {
        install,
        owner,
        home: scratch,
        user_home: None,
        env: BTreeMap::new(),
        lock: None,
    };
    let (mut bridge, hello) = Bridge::start(&launch)?;
    let abilities = bridge.ask(&json!({"op": "probe"}))?;
    Ok(Probed {
        fingerprint: fingerprint(install, &hello),
        hello,
        abilities,
    })
}

impl Hermes {
    pub fn abilities(&self) -> &Abilities {
        &self.probed.abilities
    }

    pub fn open<'a>(self, owner: &'a Owner, lock: &'a File) -> HermesDoor<'a> {
        HermesDoor {
            hermes: self,
            owner,
            lock,
            bridges: HashMap::new(),
        }
    }

    /// A path of this machine as Hermes sees it.
    fn path_of(&self, path: &Path) -> PathBuf {
        self.install
            .inside
            .as_ref()
            .map_or_else(|| path.into(), |inside| inside.path_of(path))
    }

    fn launching<T>(
        &self,
        store: &Store,
        owner: &Owner,
        lock: Option<&File>,
        start: impl FnOnce(&Launch<'_>) -> T,
    ) -> T {
        let entries = store.settings().env.entries.iter();
        let user_home = match &self.install.inside {
            Some(inside) => Some(inside.path_of(&store.dir.root)),
            None => owner.home_dir.clone(),
        };
        start(&Launch {
            install: &self.install,
            owner,
            home: &self.path_of(&store.dir.dir),
            user_home: user_home.as_deref(),
            env: entries
                .map(|(name, value)| (name.as_str(), value.expose()))
                .collect(),
            lock,
        })
    }

    /// Runs a draft under a throwaway copy of the profile. `time_limit` is in seconds.
    pub fn try_job(
        &self,
        store: &Store,
        owner: &Owner,
        mut request: Value,
        time_limit: i64,
        tell: &mut dyn FnMut(Happening),
        stop: &AtomicBool,
    ) -> Ending {
        let toolsets = self
            .abilities()
            .toolbox
            .iter()
            .flat_map(|it| it.toolsets.keys());
        request["known_toolsets"] = toolsets.map(String::as_str).collect();
        request["root"] = json!(self.path_of(&store.dir.root).to_string_lossy());
        let time_limit = Duration::from_secs(time_limit.unsigned_abs());
        self.launching(store, owner, None, |launch| {
            trial::run(launch, request, time_limit, tell, stop)
        })
    }

    fn start_in(&self, store: &Store, owner: &Owner, lock: &File) -> Result<Bridge, Fault> {
        let (bridge, hello) = self.launching(store, owner, Some(lock), Bridge::start)?;
        if fingerprint(&self.install, &hello) != self.probed.fingerprint {
            return Err(Fault::Refused(format!(
                "Hermes has changed since the plan was made (it is now {}); plan again",
                hello.name
            )));
        }
        Ok(bridge)
    }
}

pub struct HermesDoor<'a> {
    hermes: Hermes,
    owner: &'a Owner,
    lock: &'a File,
    /// A Hermes that would not start is not tried again for each row.
    bridges: HashMap<ProfileName, Result<Bridge, Fault>>,
}

impl Door for HermesDoor<'_> {
    fn write(&mut self, store: &Store, order: &Order) -> Result<Receipt, Fault> {
        let bridge = match self.bridges.entry(store.dir.name.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => slot.insert(self.hermes.start_in(store, self.owner, self.lock)),
        };
        let answer = bridge.as_mut().map_err(|fault| fault.clone())?.ask(order);
        if matches!(answer, Err(Fault::Failed(_))) {
            // The next row gets a fresh process.
            self.bridges.remove(&store.dir.name);
        }
        answer
    }
}
