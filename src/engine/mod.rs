//! What both front ends call: plan, stage, apply and watch.

mod acknowledge;
pub mod alerts;
mod apply;
mod backlog;
mod memory;
mod perform;
mod pretend;
pub mod record;
mod report;
mod restore;
mod revert;
mod secrets;
mod stops;
mod take_over;
mod trial;
mod undelivered;
pub mod watch;

use std::collections::BTreeSet;
use std::io::Read;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use crate::config::Budgets;
use crate::door::files;
use crate::door::hermes::{Finder, Hermes};
use crate::door::owner::Owner;
use crate::health::finding::Finding;
use crate::home::io::files::resolve;
use crate::home::io::files::{MAX_TEXT_BYTES, is_missing};
use crate::home::{Home, Reader};
use crate::ledger::archive::Archive;
use crate::ledger::journal::Applied;
use crate::ledger::{Ledger, State, hostname};
use crate::model::error::{Context, Error, Result};
use crate::model::ids::RowId;
use crate::model::profile::Flavor;
use crate::model::time::{Clock, Time, host_zone};
use crate::plan::abilities::{Abilities, DoorKind};
use crate::plan::change::{Change, Trashed};
use crate::plan::{self, Inputs, Plan};
use crate::setup::{self, Setup};

pub use crate::plan::row::RowOutcome;
pub use report::{Event, Report};

#[derive(Clone, Debug, Default)]
pub struct Options {
    pub read_only: bool,
    pub door: Option<DoorKind>,
    pub hermes: Option<PathBuf>,
    pub state_dir: Option<PathBuf>,
    pub now: Option<Time>,
    pub budgets: Budgets,
    /// Why the config file cannot be read. It may name another home than this, so nothing may be written.
    pub config_fault: Option<Error>,
}

/// What to plan.
#[derive(Clone, Debug, Default)]
pub struct Request {
    pub changes: Vec<Change>,
    /// Add the rows staged in the ledger.
    pub staged: bool,
    pub setup: Option<Arc<Setup>>,
    /// Plan the setup's own rows, rather than only consult it.
    pub declare: bool,
    pub left_out: BTreeSet<RowId>,
}

impl Request {
    pub fn of(changes: Vec<Change>) -> Self {
        Self {
            changes,
            ..Self::default()
        }
    }
}

pub struct Engine {
    pub home: Home,
    pub ledger: Ledger,
    pub archive: Arc<Archive>,
    memory: Arc<memory::Remembered>,
    pub door: DoorKind,
    options: Options,
    pub state_dir: PathBuf,
    hermes: Finder,
}

impl Engine {
    pub fn new(home: Home, options: Options) -> Result<Self> {
        let usual = || {
            let dirs = directories::ProjectDirs::from("", "", "steward")?;
            Some(dirs.state_dir().unwrap_or(dirs.data_local_dir()).to_owned())
        };
        let state_dir = options.state_dir.clone().or_else(usual).ok_or_else(|| {
            Error::usage("you have no state directory").hint("Name one with --state-dir DIR.")
        })?;
        let state_dir = resolve(&state_dir).cannot("find", &state_dir)?;
        let by_files = home.flavor == Flavor::Orchestrator || home.is_demo();
        let door = options.door.unwrap_or(if by_files {
            DoorKind::Files
        } else {
            DoorKind::Hermes
        });
        let ledger = Ledger::new(&state_dir, &home.root);
        let archive = Arc::new(Archive::beside(&ledger));
        Ok(Self {
            memory: Arc::new(memory::Remembered::new(&ledger, &archive)),
            ledger,
            archive,
            home,
            door,
            options,
            state_dir,
            hermes: Finder::default(),
        })
    }

    pub fn clock(&self) -> Clock {
        Clock {
            now: self.options.now.unwrap_or_else(Time::now),
            zone: host_zone().clone(),
        }
    }

    pub fn reader(&self) -> Reader {
        Reader::new(&self.home).remembering(self.memory.clone())
    }

    pub fn findings(&self, reader: &Reader) -> Vec<Finding> {
        let standing = reader.recall(|_| self.archive.standing());
        let clock = self.clock();
        let mut findings = crate::health::findings(
            reader,
            &clock,
            &self.ledger.trashed_jobs().unwrap_or_default(),
            &self.options.budgets,
        );
        acknowledge::apply_standing(&mut findings, &standing, reader, clock.now);
        findings
    }

    /// The applies that touched the scope, newest first, each with only its rows in that scope.
    pub fn history(&self, reader: &Reader) -> Result<Vec<Applied>> {
        let mut applies = self.ledger.history(usize::MAX)?;
        for apply in &mut applies {
            apply.rows.retain(|row| reader.in_scope(&row.profile));
        }
        applies.retain(|apply| !apply.rows.is_empty());
        Ok(applies)
    }

    /// The deleted jobs in scope, newest first, and why each damaged entry cannot be read.
    pub fn trash(&self, reader: &Reader) -> Result<(Vec<Trashed>, Vec<String>)> {
        let mut state = self.ledger.state()?;
        state.trash.retain(|it| reader.in_scope(&it.job.profile));
        Ok((state.trash, state.damaged_trash))
    }

    fn ledger_is_in_home(&self) -> bool {
        self.state_dir.starts_with(&self.home.root)
    }

    fn owner(&self) -> Result<Owner> {
        if self.home.container.is_some() && self.door == DoorKind::Hermes {
            Ok(Owner::ourselves())
        } else {
            Owner::of(&self.home.root)
        }
    }

    fn hermes(&self, owner: &Owner) -> Result<Hermes> {
        let cache = (!self.ledger_is_in_home()).then(|| self.state_dir.join("hermes"));
        self.hermes.find(
            self.options.hermes.as_deref(),
            &self.home,
            owner,
            cache.as_deref(),
        )
    }

    /// What the door can do, or why there is none. The first call may have to start Hermes.
    pub fn abilities(&self, reader: &Reader) -> Result<Abilities> {
        let owner = self.owner()?;
        match (self.door, self.home.flavor) {
            (DoorKind::Files, flavor) => {
                files::require_vacant(reader)?;
                // Only the demo, which has no gateway, has its delivery queue written by the file door.
                let abilities = Abilities::of_files(flavor, reader.root().release());
                Ok(Abilities {
                    delivery_queue: self.home.is_demo(),
                    toolbox: self.home.is_demo().then(pretend::toolbox),
                    stops_runs: self.home.is_demo(),
                    ..abilities
                })
            }
            (DoorKind::Hermes, Flavor::Orchestrator) => Err(Error::needs_operator(
                "Hermes cannot write an orchestrator folder; use --door files",
            )),
            (DoorKind::Hermes, Flavor::Hermes) => Ok(self.hermes(&owner)?.abilities().clone()),
        }
    }

    /// `host:/path`, to say where a plan would be applied.
    pub fn place(&self) -> String {
        match &self.home.container {
            Some(container) => format!("{}:container {}", hostname(), container.name),
            None => format!("{}:{}", hostname(), self.home.root.display()),
        }
    }

    pub fn refuse_if_read_only(&self) -> Result<()> {
        if self.options.read_only {
            Err(Error::needs_operator(
                "Steward was started with --read-only",
            ))
        } else if let Some(fault) = &self.options.config_fault {
            Err(Error {
                message: format!(
                    "nothing is written while the config file cannot be read: {fault}"
                ),
                ..fault.clone()
            })
        } else {
            Ok(())
        }
    }

    /// Refuses whatever would write, to the home or to the ledger, when that is not allowed.
    pub fn require_writable(&self) -> Result<()> {
        self.refuse_if_read_only()?;
        if self.ledger_is_in_home() {
            Err(Error::needs_operator(format!(
                "the state directory {} is inside the home",
                self.state_dir.display()
            ))
            .hint("Name another with --state-dir DIR."))
        } else {
            Ok(())
        }
    }

    pub fn load_setup(&self, path: &Path, parameters: &[(String, String)]) -> Result<Arc<Setup>> {
        let mut bytes = Vec::new();
        // Not only regular files, so that a setup can come through a pipe.
        let read = std::fs::File::open(path)
            .and_then(|file| file.take(MAX_TEXT_BYTES + 1).read_to_end(&mut bytes));
        let missing = read.as_ref().is_err_and(is_missing);
        read.cannot("read", path).map_err(|error| {
            if missing {
                error.hint("`steward init > FILE` writes a setup from the live home.")
            } else {
                error
            }
        })?;
        if bytes.len() as u64 > MAX_TEXT_BYTES {
            return Err(format!(
                "it is over Steward's limit of {} MiB",
                MAX_TEXT_BYTES >> 20
            ))
            .cannot("read", path);
        }
        Setup::parse(
            &bytes,
            &setup::ParseOptions {
                file: &path.to_string_lossy(),
                parameters,
                scope: self.home.scope.as_ref(),
            },
        )
        .map(Arc::new)
    }

    pub fn plan(&self, reader: &Reader, request: &Request) -> Result<Plan> {
        Ok(self.plan_on(reader, request, &self.ledger.state()?))
    }

    fn plan_on(&self, reader: &Reader, request: &Request, state: &State) -> Plan {
        let staged = state
            .staged
            .iter()
            .filter(|change| request.staged && reader.in_scope(change.profile()));
        let changes: Vec<_> = staged.chain(&request.changes).cloned().collect();
        // Rows that change only the ledger need no door, so Hermes is not started for them.
        let ledger_only = |change: &Change| {
            matches!(
                change,
                Change::Provision { .. }
                    | Change::Adopt { .. }
                    | Change::Resolve { .. }
                    | Change::Purge { .. }
            )
        };
        let needs_door =
            request.declare || !state.intents.is_empty() || !changes.iter().all(ledger_only);
        plan::plan(&Inputs {
            reader,
            clock: &self.clock(),
            door: self.door,
            abilities: &if needs_door {
                self.abilities(reader)
            } else {
                Err(Error::failed("no door was opened"))
            },
            base: &state.base,
            intents: &state.intents,
            trash: &state.trash,
            captured_config: &|capture, store| self.ledger.captured_config(capture, store),
            changes: &changes,
            setup: request.setup.as_deref(),
            declare: request.declare,
            left_out: &request.left_out,
        })
    }

    /// Unstages rows by id and stages changes. They are kept in the ledger, so they outlive this process.
    pub fn restage(&self, reader: &Reader, remove: &[RowId], add: &[Change]) -> Result<()> {
        self.require_writable()?;
        self.ledger.writer(reader.redactor())?.restage(remove, add)
    }
}
