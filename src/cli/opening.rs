//! Opens the home that the options, the environment and the config file name.

use std::io::Write;
use std::os::unix::fs::MetadataExt;
use std::path::Path;

use nix::unistd::{Uid, User};

use crate::cli::flags::Global;
use crate::config::ConfigFile;
use crate::container::{Container, ContainerEngine};
use crate::engine::{Engine, Options};
use crate::home::io::files::expand_tilde;
use crate::home::{Home, Store};
use crate::model::error::Result;
use crate::model::profile::Flavor;
use crate::model::time::Time;
use crate::text::{Redactor, shell_word};

pub struct Opened {
    pub engine: Engine,
    /// What the operator should know before going on. It has been said on stderr.
    pub notice: Option<String>,
}

fn remark(text: &str) {
    let _ = writeln!(
        std::io::stderr(),
        "steward: {}",
        Redactor::default().show(text).inert()
    );
}

pub fn open(global: &Global) -> Result<Opened> {
    open_with(global, Home::discover)
}

/// Also opens a home that is gone, if it has been recorded, so that the recorder can say so.
pub fn open_recorded(global: &Global) -> Result<Opened> {
    open(global).or_else(|error| {
        let unseen = open_with(global, |given, profile, flavor| {
            Ok(Home::unseen(given, profile, flavor))
        });
        let was_recorded = |opened: &Opened| {
            let Engine { archive, home, .. } = &opened.engine;
            let seen = archive.stores_seen().unwrap_or_default();
            seen.iter()
                .any(|(profile, _)| home.scope.as_ref().is_none_or(|scope| scope == profile))
        };
        unseen.ok().filter(was_recorded).ok_or(error)
    })
}

fn open_with(
    global: &Global,
    find: impl Fn(Option<&Path>, Option<&str>, Option<Flavor>) -> Result<Home>,
) -> Result<Opened> {
    if !global.read_only {
        // There is seldom anything to clear up, and the next trial tries again.
        let _ = crate::door::trial::clear_up_after_kills();
    }
    // A fault in the file stops only what would write.
    let config = ConfigFile::load()
        .inspect_err(|error| remark(&format!("the config file is passed over: {error}")));
    let config_fault = config.as_ref().err().cloned();
    let budgets = config
        .as_ref()
        .map_or_else(ConfigFile::lost_budgets, |config| {
            config.budgets.clone().unwrap_or_default()
        });
    let config = config.unwrap_or_default();
    let Global {
        home,
        profile,
        flavor,
        read_only,
        door,
        hermes,
        state_dir,
        now,
        container,
        ..
    } = global.clone();
    let container_engine = || container_engine(&config);
    let usual_container = match home {
        Some(_) => None,
        None => config.container.clone(),
    };
    let home = match container
        .or(usual_container)
        .filter(|name| !name.is_empty())
    {
        Some(name) => Home::in_container(
            Container::find(container_engine(), &name)?,
            home.as_deref(),
            profile.as_deref(),
        )?,
        None => find(home.as_deref(), profile.as_deref(), flavor)?,
    };
    let mounted_by = may_be_a_containers(&home)
        .then(|| container_engine().mounting(&home.root))
        .flatten();
    let options = Options {
        read_only,
        door,
        hermes,
        state_dir,
        now,
        budgets,
        config_fault,
    };
    let engine = Engine::new(home, options)?;
    let mounted = mounted_by.map(|name| {
        format!(
            "the running container {name} has this home mounted; add --container {} to judge its \
             processes and to change it",
            shell_word(&name)
        )
    });
    let moved = engine.former_paths().into_iter().map(|path| {
        format!(
            "this home seems to have moved; `steward record --take-over {}` brings its history here",
            shell_word(&path.to_string_lossy())
        )
    });
    let notices: Vec<String> = mounted.into_iter().chain(moved).collect();
    for notice in &notices {
        remark(notice);
    }
    Ok(Opened {
        engine,
        notice: (!notices.is_empty()).then(|| notices.join(", and that ")),
    })
}

fn container_engine(config: &ConfigFile) -> ContainerEngine {
    let named = std::env::var_os("STEWARD_CONTAINER_ENGINE")
        .map(Into::into)
        .or(config.container_engine.as_deref().map(expand_tilde));
    named.map_or_else(ContainerEngine::usual, ContainerEngine)
}

/// Asking the engine takes longer than most commands, so it is asked only on one of these signs.
fn may_be_a_containers(home: &Home) -> bool {
    let owner = home.root.metadata().map(|found| Uid::from_raw(found.uid()));
    let has_no_account = || {
        owner.is_ok_and(|uid| uid != Uid::effective() && matches!(User::from_uid(uid), Ok(None)))
    };
    let beats_elsewhere = || {
        let root = Store::new(home.root_profile());
        root.vitals().gateway_is_elsewhere && root.vitals().gateway_beat_lately(Time::now())
    };
    home.container.is_none()
        && (home.root.ends_with("_data") || has_no_account() || beats_elsewhere())
}
