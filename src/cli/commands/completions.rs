//! `steward completions`.

use crate::cli::context::{Context, Exit};
use crate::cli::flags::{ConsentFlags, Global, OptionalSetup, Reveal, SetupFile, Window};
use crate::cli::output::{Out, or_dash};
use crate::model::error::Error;
use crate::model::error::Result;
use clap::CommandFactory;
use clap::{Args, Subcommand, ValueEnum};
use std::path::PathBuf;

/// Print a shell's completion script
#[derive(Debug, Args)]
pub struct Arguments {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(mut cli: clap::Command, arguments: Arguments, out: &mut Out) -> Result<Exit> {
    let Arguments { shell } = arguments;
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "steward", &mut script);
    out.print(&out.redactor.revealing().show(String::from_utf8_lossy(&script))).map(|()| Exit::Done)
}
