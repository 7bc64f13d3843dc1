//! The interface.

use crate::engine::{Engine, fleet::Fleet};
use crate::model::error::{Error, Result};
use std::io::IsTerminal;

pub struct SetupFile {
    pub path: std::path::PathBuf,
    pub parameters: Vec<(String, String)>,
}

pub fn has_terminal() -> bool {
    std::io::stdin().is_terminal() && std::io::stdout().is_terminal()
}

pub fn open(_engine: Engine, _setup: Option<SetupFile>) -> Result<()> {
    Err(Error::failed("the interface is not built yet"))
}

pub fn open_fleet(_fleet: Fleet) -> Result<()> {
    Err(Error::failed("the interface is not built yet"))
}
