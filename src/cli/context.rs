//! What a command on a home works with, and how it ends.

use serde_json::Value;

use super::flags::{Global, OptionalSetup};
use super::opening;
use super::output::Out;
use super::picks::Picks;
use crate::engine::{Engine, Request};
use crate::home::Reader;
use crate::model::Error;
use crate::model::Result;
use crate::plan::Trashed;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Exit {
    Done = 0,
    Failed = 1,
    Usage = 2,
    NeedsOperator = 3,
}

impl Exit {
    pub fn needs_operator_if(is_needed: bool) -> Self {
        if is_needed {
            Self::NeedsOperator
        } else {
            Self::Done
        }
    }
}

/// How many of a list's items were printed.
#[derive(Clone, Copy)]
pub struct Count {
    pub shown: usize,
    pub total: usize,
}

pub struct Context<'a> {
    /// Why a filter picked each job of a write.
    pub picks: Picks,
    pub engine: Engine,
    pub reader: Reader,
    pub out: &'a mut Out,
    /// `--setup` and `--param` may also come before the command.
    leading_setup: OptionalSetup,
}

impl<'a> Context<'a> {
    pub fn open(global: &Global, setup: &OptionalSetup, out: &'a mut Out) -> Result<Self> {
        Ok(Self::on(opening::open(global)?.engine, setup, out))
    }

    pub fn on(engine: Engine, setup: &OptionalSetup, out: &'a mut Out) -> Self {
        let reader = engine.reader();
        out.redactor = reader.redactor().clone();
        out.progress.show("reading the home".into());
        Self {
            picks: Picks::default(),
            engine,
            reader,
            out,
            leading_setup: setup.clone(),
        }
    }

    /// A request with no changes yet. With `declare` it plans the setup's own rows, and otherwise only consults it.
    pub fn request(&self, own: OptionalSetup, declare: bool) -> Result<Request> {
        let parameters = [self.leading_setup.param.clone(), own.param].concat();
        let setup = match own.setup.as_ref().or(self.leading_setup.setup.as_ref()) {
            Some(file) => Some(self.engine.load_setup(file, &parameters)?),
            None if declare => {
                return Err(Error::usage("no setup is named")
                    .hint("Add --setup FILE. `steward init` prints one that describes the home."));
            }
            None => None,
        };
        Ok(Request {
            setup,
            declare,
            ..Request::default()
        })
    }

    /// Ends a listing: its problems are reported, and make the exit code 3.
    pub fn finish(&mut self, beside: Value) -> Result<Exit> {
        let problems = self.reader.problems();
        self.out.close(beside, &problems)?;
        Ok(Exit::needs_operator_if(!problems.is_empty()))
    }

    /// Ends a listing of which only the first `shown` were printed.
    pub fn finish_window(
        &mut self,
        Count { shown, total }: Count,
        mut beside: Value,
    ) -> Result<Exit> {
        beside["total"] = total.into();
        beside["more"] = (total > shown).into();
        if total > shown && !self.out.json {
            self.out.say(&format!(
                "{shown} of {total} shown; {} more with --all or --limit N",
                total - shown
            ));
        }
        self.finish(beside)
    }

    pub fn reveal(&mut self, reveal: crate::cli::flags::Reveal) {
        self.reader.reveal(reveal.reveal);
        self.out.redactor = self.reader.redactor().clone();
    }

    /// Trash in scope, after saying which entries cannot be read.
    pub fn trash(&mut self) -> Result<Vec<Trashed>> {
        let (trash, damaged) = self.engine.trash(&self.reader)?;
        for why in damaged {
            self.out
                .say(&format!("steward: a Trash entry is left out: {why}"));
        }
        Ok(trash)
    }
}
