//! `steward fleet`.

use std::time::Duration;

use super::ssh::{Reach, passed_on, target};
use super::*;
use crate::cli::flags::Global;
use crate::cli::listing::table;
use crate::cli::output::unless_closed;
use crate::config::ConfigFile;
use crate::lists::Listed;
use crate::lists::fleet::{HostedJob, jobs_of};
use crate::remote::fleet::Fleet;
use crate::remote::script::Wanted;
use crate::remote::survey::{COST_DAYS, Host, HostStatus, missing_jobs, worst_first};

/// Check several hosts over OpenSSH, worst first
#[derive(Args)]
pub struct Arguments {
    /// Hosts as ssh knows them; else those in the config file
    #[arg(value_name = "HOST")]
    hosts: Vec<String>,
    #[command(flatten)]
    reach: Reach,
    /// Print every host's jobs as one table
    #[arg(long)]
    jobs: bool,
    /// How many hosts to ask at once
    #[arg(long, default_value_t = 8, value_parser = clap::value_parser!(u16).range(1..))]
    parallel: u16,
    /// How long each host may take to answer
    #[arg(long, default_value_t = 20, value_name = "SECONDS", value_parser = clap::value_parser!(u32).range(1..))]
    timeout: u32,
    /// Steward's name or path on the hosts; else it is found
    #[arg(long, value_name = "PATH", conflicts_with = "install")]
    steward: Option<String>,
}

fn fleet(global: &Global, arguments: Arguments) -> Result<Fleet> {
    let Arguments {
        mut hosts, reach, ..
    } = arguments;
    let config = ConfigFile::load()?;
    if hosts.is_empty() {
        hosts.extend(config.hosts.iter().flatten().map(|(name, _)| name.clone()));
    }
    if hosts.is_empty() {
        return Err(Error::usage("no host is named, and none is saved")
            .hint("Run `steward fleet HOST…`, or list them under `hosts:` in the config file."));
    }
    hosts.sort();
    hosts.dedup();
    Ok(Fleet {
        hosts: hosts
            .iter()
            .map(|name| target(name, global, &config).into())
            .collect(),
        ssh: reach.ssh()?,
        parallel: arguments.parallel.into(),
        timeout: Duration::from_secs(arguments.timeout.into()),
        wanted: match arguments.steward {
            Some(path) => Wanted::Named(path),
            None if reach.install => Wanted::ThisVersion,
            None => Wanted::Any,
        },
        install: reach.install.then(|| reach.binaries()),
        arguments: passed_on(global),
        now: global.now,
    })
}

pub fn run(global: &Global, arguments: Arguments, out: &mut Out) -> Result<Exit> {
    let lists_jobs = arguments.jobs;
    let fleet = fleet(global, arguments)?;
    if !out.json && !lists_jobs && crate::tui::has_terminal() {
        return crate::tui::open_fleet(fleet).map(|()| Exit::Done);
    }
    out.working("asking the hosts");
    let (send, answers) = std::sync::mpsc::channel();
    fleet.check(&|host| _ = send.send(host));
    let mut hosts: Vec<_> = answers.try_iter().collect();
    worst_first(&mut hosts);
    let scene = Scene {
        reader: &(),
        redactor: &out.redactor.clone(),
        clock: fleet.clock(),
    };
    unless_closed(if out.json {
        out.list("hosts", &hosts)
            .and_then(|()| out.close(json!({"cost_days": COST_DAYS}), &[]))
    } else if lists_jobs {
        print_jobs(&hosts, &scene, out)
    } else {
        table(hosts.clone(), Host::EMPTY, &scene, out)
    })?;
    let has_trouble = hosts.iter().any(|host| host.status != HostStatus::Ok);
    Ok(Exit::needs_operator_if(has_trouble))
}

fn print_jobs(hosts: &[Host], scene: &Scene<'_, ()>, out: &mut Out) -> Result<()> {
    table(jobs_of(hosts), HostedJob::EMPTY, scene, out)?;
    if let Some(missing) = missing_jobs(hosts) {
        out.say(&format!(
            "steward: {missing} Run it without --jobs to see why."
        ));
    }
    Ok(())
}
