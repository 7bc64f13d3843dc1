//! `fleet`.

use crate::cli::Exit;
use crate::cli::args::FleetArgs;
use crate::cli::args::Global;
use crate::cli::consent::unless_closed;
use crate::cli::output::Out;
use crate::engine::fleet::Fleet;
use crate::engine::fleet::Status;
use crate::engine::fleet::worst_first;
use crate::model::error::Context;
use crate::model::error::Result;
use serde_json::json;
use std::time::Duration;

pub fn run(global: &Global, arguments: FleetArgs, out: &mut Out) -> Result<Exit> {
    let FleetArgs { mut hosts, ssh_config, parallel, timeout, steward } = arguments;
    ssh_config.iter().try_for_each(|file| std::fs::File::open(file).map(drop).cannot("read", file))?;
    hosts.sort();
    hosts.dedup();
    let passed_on = [
        global.home.as_ref().map(|home| format!("--home={}", home.display())),
        global.profile.as_ref().map(|profile| format!("--profile={profile}")),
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
    let (send, answers) = std::sync::mpsc::channel();
    fleet.check(&|host| _ = send.send(host));
    let mut hosts: Vec<_> = answers.try_iter().collect();
    worst_first(&mut hosts);
    unless_closed(if out.json {
        out.list("hosts", &hosts).and_then(|()| out.close(json!({}), &[]))
    } else {
        let rows = hosts.iter().map(|it| {
            [it.host.clone(), it.status.word(), it.errors.to_string(), it.warnings.to_string(), it.message.clone()]
        });
        out.table(["HOST", "STATUS", "ERRORS", "WARNINGS", "FIRST FINDING"], rows, "No hosts.")
    })?;
    Ok(if hosts.iter().all(|host| host.status == Status::Ok) { Exit::Done } else { Exit::NeedsOperator })
}
