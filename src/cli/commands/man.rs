//! `steward man`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::{ConsentFlags, Global, OptionalSetup, Reveal, SetupFile, Window};
use crate::cli::output::{Out, or_dash};
use crate::model::error::Error;
use crate::model::error::Result;
use clap::CommandFactory;
use clap::{Args, Subcommand, ValueEnum};
use std::path::PathBuf;

pub fn run(cli: clap::Command, out: &mut Out) -> Result<Exit> {
    let mut page = Vec::new();
    clap_mangen::Man::new(cli).render(&mut page).map_err(Error::printing)?;
    out.print(&out.redactor.revealing().show(String::from_utf8_lossy(&page))).map(|()| Exit::Done)
}
