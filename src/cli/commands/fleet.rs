//! `steward fleet`.

use crate::cli::context::Exit;
use crate::cli::flags::Global;
use crate::cli::output::{Out, unless_closed};
use crate::model::error::{Context as _, Result};
use crate::remote::fleet::{Fleet, HostStatus, worst_first};
use clap::Args;
use serde_json::json;
use std::fs::File;
use std::path::PathBuf;
use std::time::Duration;

/// Check several hosts over OpenSSH, worst first
#[derive(Debug, Args)]
pub struct Arguments {
    /// Hosts as ssh knows them
    #[arg(value_name = "HOST", required = true)]
    hosts: Vec<String>,
    /// An ssh config other than the user's own
    #[arg(long, value_name = "FILE")]
    ssh_config: Option<PathBuf>,
    /// How many hosts to ask at once
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    parallel: u16,
    /// How long each host may take
    #[arg(long, default_value_t = 20, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Steward's name or path on the hosts
    #[arg(long, default_value = "steward", value_name = "PATH")]
    steward: String,
}

pub fn run(global: &Global, arguments: Arguments, out: &mut Out) -> Result<Exit> {
    let Arguments {
        mut hosts,
        ssh_config,
        parallel,
        timeout,
        steward,
    } = arguments;
    if let Some(file) = &ssh_config {
        File::open(file).cannot("read", file)?;
    }
    hosts.sort();
    hosts.dedup();
    let passed_on = [
        global
            .home
            .as_ref()
            .map(|home| format!("--home={}", home.display())),
        global
            .profile
            .as_ref()
            .map(|profile| format!("--profile={profile}")),
        global.now.map(|now| format!("--now={}", now.timestamp())),
        global.read_only.then(|| "--read-only".into()),
    ];
    let arguments = passed_on.into_iter().flatten().collect();
    let fleet = Fleet {
        hosts,
        ssh_config,
        parallel: parallel.into(),
        timeout: Duration::from_secs(timeout.into()),
        steward,
        arguments,
    };
    if !out.json && crate::tui::has_terminal() {
        return crate::tui::open_fleet(fleet).map(|()| Exit::Done);
    }
    out.working("asking the hosts");
    let (send, answers) = std::sync::mpsc::channel();
    fleet.check(&|host| _ = send.send(host));
    let mut hosts: Vec<_> = answers.try_iter().collect();
    worst_first(&mut hosts);
    unless_closed(if out.json {
        out.list("hosts", &hosts)
            .and_then(|()| out.close(json!({}), &[]))
    } else {
        let rows = hosts.iter().map(|it| {
            [
                it.host.clone(),
                it.status.word(),
                it.errors.to_string(),
                it.warnings.to_string(),
                it.message.clone(),
            ]
        });
        out.table(
            ["HOST", "STATUS", "ERRORS", "WARNINGS", "FIRST FINDING"],
            rows,
            "No hosts.",
        )
    })?;
    Ok(if hosts.iter().all(|host| host.status == HostStatus::Ok) {
        Exit::Done
    } else {
        Exit::NeedsOperator
    })
}
