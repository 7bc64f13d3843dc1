//! `steward completions`.

use super::*;

/// Print a shell's completion script
#[derive(Args)]
pub struct Arguments {
    /// The shell
    shell: clap_complete::Shell,
}

pub fn run(mut cli: clap::Command, arguments: Arguments, out: &mut Out) -> Result<Exit> {
    let Arguments { shell } = arguments;
    let mut script = Vec::new();
    clap_complete::generate(shell, &mut cli, "steward", &mut script);
    out.print(
        &out.redactor
            .revealing()
            .show(String::from_utf8_lossy(&script)),
    )
    .map(|()| Exit::Done)
}
