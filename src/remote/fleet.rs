//! Asks many hosts how they are, with one connection to each.

use std::process::{Command, Stdio};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use super::binaries::Binaries;
use super::install;
use super::script::{ABSENT, Script, Wanted};
use super::ssh::{Answer, Ssh};
use super::survey::{COST_DAYS, Host, HostStatus};
use super::target::Target;
use crate::model::{Clock, Error, Result, Time, host_zone};

#[derive(Clone, Debug)]
pub struct Fleet {
    pub hosts: Vec<Member>,
    pub ssh: Ssh,
    pub parallel: usize,
    pub timeout: Duration,
    pub wanted: Wanted,
    /// Where to take Steward from for a host that lacks it, if the operator allows that.
    pub install: Option<Binaries>,
    /// The options for every host's Steward.
    pub arguments: Vec<String>,
    pub now: Option<Time>,
}

#[derive(Clone, Debug)]
pub struct Member {
    target: Target,
    /// Kept so that a screen does not send the same binary in vain every minute.
    failed_install: Arc<OnceLock<Error>>,
}

impl From<Target> for Member {
    fn from(target: Target) -> Self {
        Self {
            target,
            failed_install: Arc::default(),
        }
    }
}

impl Fleet {
    pub fn clock(&self) -> Clock {
        Clock {
            now: self.now.unwrap_or_else(Time::now),
            zone: host_zone().clone(),
        }
    }

    /// The command that opens a host's own Steward on this terminal.
    pub fn open(&self, host: &str) -> Command {
        let member = self.hosts.iter().find(|member| member.target.name == host);
        let arguments = member.map_or_else(
            || self.arguments.clone(),
            |member| member.target.arguments(&self.arguments),
        );
        self.ssh
            .attached(host, &Script::Run.line(&self.wanted, &arguments), true)
    }

    /// Checks every host, telling `done` of each as it answers.
    pub fn check(&self, done: &(dyn Fn(Host) + Sync)) {
        let next = AtomicUsize::new(0);
        let work = || {
            while let Some(member) = self.hosts.get(next.fetch_add(1, Ordering::Relaxed)) {
                done(self.check_one(member));
            }
        };
        std::thread::scope(|threads| {
            for _ in 0..self.parallel.min(self.hosts.len()) {
                threads.spawn(work);
            }
        });
    }

    fn check_one(&self, member: &Member) -> Host {
        let name = &member.target.name;
        let mut answer = self.survey(&member.target);
        if let Some(binaries) = &self.install
            && answer
                .as_ref()
                .is_ok_and(|answer| answer.code == Some(ABSENT))
        {
            if let Err(error) = self.equip(member, binaries) {
                return Host::unchecked(name, HostStatus::NoSteward, error.sentence());
            }
            answer = self.survey(&member.target);
        }
        match answer {
            Err(error) => Host::unchecked(name, HostStatus::Unreachable, error.message),
            // Findings that came in time stand, even if the jobs or the costs did not.
            Ok(answer) => {
                Host::checked(name, &answer).unwrap_or_else(|| self.explain(name, &answer))
            }
        }
    }

    fn survey(&self, target: &Target) -> Result<Answer> {
        let arguments = [
            vec![COST_DAYS.to_string()],
            target.arguments(&self.arguments),
        ]
        .concat();
        let line = Script::Survey.line(&self.wanted, &arguments);
        self.ssh
            .unattended(self.timeout)
            .collect(&target.name, &line, Stdio::null(), self.timeout)
    }

    fn equip(&self, member: &Member, binaries: &Binaries) -> Result<()> {
        if let Some(error) = member.failed_install.get() {
            return Err(error.clone());
        }
        let ssh = self.ssh.unattended(self.timeout).with(&["-C"]);
        let Some(offer) = install::offer(&ssh, &member.target, binaries)? else {
            return Ok(());
        };
        offer
            .accept()
            .inspect_err(|error| _ = member.failed_install.set(error.clone()))
    }

    fn explain(&self, name: &str, answer: &Answer) -> Host {
        if answer.timed_out {
            let message = format!("no answer in {} s", self.timeout.as_secs());
            return Host::unchecked(name, HostStatus::Timeout, message);
        }
        let absent = match &self.wanted {
            Wanted::Named(path) => format!("{path} is not installed there; check --steward"),
            _ => "steward is not installed there; add --install to copy it".into(),
        };
        Host::silent(name, answer, &absent)
    }
}
