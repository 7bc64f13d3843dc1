//! The Hermes door: Hermes's own functions, one process for each profile of an apply.

use crate::door::Door;
use crate::door::Fault;
use crate::door::Order;
use crate::door::Receipt;
use crate::door::bridge::Bridge;
use crate::door::bridge::Hello;
use crate::door::bridge::Launch;
use crate::door::bridge::SCRIPT;
use crate::door::install;
use crate::door::install::Install;
use crate::door::owner::Owner;
use crate::durable;
use crate::home::Store;
use crate::home::io::change::Sign;
use crate::model::digest::sha256;
use crate::model::ids::ProfileName;
use crate::plan::abilities::Abilities;
use serde::{Deserialize, Serialize};
use std::collections::HashMap;
use std::collections::hash_map::Entry;
use std::path::Path;

/// An install that answered, and what it can do.
#[derive(Clone, Debug)]
pub struct Hermes {
    install: Install,
    pub abilities: Abilities,
}

/// A probe's answer. It is only a cache, so one that does not read is asked for again.
#[derive(Serialize, Deserialize)]
struct Remembered {
    fingerprint: String,
    hello: Hello,
}

fn fingerprint(install: &Install, hello: &Hello) -> String {
    let signs: Vec<_> = hello.witnesses.iter().chain([&install.python]).map(|path| Sign::of(path)).collect();
    sha256(format!("{signs:?}{SCRIPT}"))
}

impl Hermes {
    /// Finds Hermes and learns its abilities without touching the home.
    pub fn find(named: Option<&Path>, root: &Path, owner: &Owner, cache: Option<&Path>) -> Result<Self, String> {
        let mut first_failure = None;
        for install in install::candidates(named, root, owner)? {
            let file = cache.map(|cache| {
                cache.join(format!("{}.json", &sha256(install.python.as_os_str().as_encoded_bytes())[..16]))
            });
            let remembered =
                file.as_ref().and_then(|file| serde_json::from_slice::<Remembered>(&std::fs::read(file).ok()?).ok());
            if let Some(known) = remembered.filter(|known| known.fingerprint == fingerprint(&install, &known.hello)) {
                return Ok(Self { install, abilities: known.hello.abilities });
            }
            match probe(&install, owner) {
                Ok(hello) => {
                    let known = Remembered { fingerprint: fingerprint(&install, &hello), hello };
                    if let (Some(cache), Some(file), Ok(bytes)) = (cache, file, serde_json::to_vec(&known)) {
                        let _ = durable::private_dir(cache)
                            .and_then(|()| durable::replace(&file, &bytes, durable::PRIVATE));
                    }
                    return Ok(Self { install, abilities: known.hello.abilities });
                }
                Err(fault) => {
                    _ = first_failure.get_or_insert(format!("{} cannot run Hermes: {fault}", install.python.display()))
                }
            }
        }
        let why = first_failure.unwrap_or_else(|| "Hermes was not found".into());
        Err(format!("{why}; name it with --hermes PATH, or use --door files on a copy"))
    }

    pub fn open<'a>(&'a self, owner: &'a Owner, lock: &'a std::fs::File) -> HermesDoor<'a> {
        HermesDoor { hermes: self, owner, lock, bridges: HashMap::new() }
    }
}

/// Importing Hermes writes to its home, so the probe is given a throwaway one.
fn probe(install: &Install, owner: &Owner) -> Result<Hello, Fault> {
    let scratch = tempfile::Builder::new().prefix("steward-probe-").tempdir()?;
    if owner.is_other {
        std::os::unix::fs::chown(scratch.path(), Some(owner.uid), Some(owner.gid))?;
    }
    let launch = Launch { install, owner, home: scratch.path(), user_home: None, env: Default::default(), lock: None };
    Bridge::start(launch).map(|(_, hello)| hello)
}

pub struct HermesDoor<'a> {
    hermes: &'a Hermes,
    owner: &'a Owner,
    lock: &'a std::fs::File,
    /// A Hermes that would not start is not tried again for each row.
    bridges: HashMap<ProfileName, Result<Bridge, Fault>>,
}

impl Door for HermesDoor<'_> {
    fn write(&mut self, store: &Store, order: &Order) -> Result<Receipt, Fault> {
        let bridge = match self.bridges.entry(store.dir.name.clone()) {
            Entry::Occupied(known) => known.into_mut(),
            Entry::Vacant(slot) => {
                let env =
                    store.settings().env.entries.iter().map(|(name, value)| (name.as_str(), value.expose())).collect();
                let (install, user_home) = (&self.hermes.install, self.owner.home_dir.as_deref());
                let started = Bridge::start(Launch {
                    install,
                    owner: self.owner,
                    home: &store.dir.dir,
                    user_home,
                    env,
                    lock: Some(self.lock),
                });
                slot.insert(started.and_then(|(bridge, hello)| match hello.abilities == self.hermes.abilities {
                    true => Ok(bridge),
                    false => Err(Fault::Refused(format!(
                        "Hermes has changed since the plan was made (it is now {}); plan again",
                        hello.abilities.name
                    ))),
                }))
            }
        };
        let answer = bridge.as_mut().map_err(|fault| fault.clone())?.ask(order);
        if matches!(answer, Err(Fault::Failed(_))) {
            // The next row gets a fresh process.
            self.bridges.remove(&store.dir.name);
        }
        answer
    }
}
