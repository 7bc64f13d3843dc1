//! `steward record`.

use std::num::NonZeroU16;
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering;
use std::time::{Duration, Instant};

use clap::{Args, ValueEnum};
use serde_json::{Value, json};

use crate::cli::context::{Context, Exit};
use crate::cli::service::{self, Service};
use crate::config::{ConfigFile, NotifyFormat, Switch};
use crate::engine::alerts::{self, Alerts, Notifier, Standby};
use crate::engine::record::Recording;
use crate::ledger::archive::Retention;
use crate::model::error::{Error, Result};
use crate::text::{Shown, plural};

const POLL: Duration = Duration::from_secs(1);
/// A busy home is recorded this often at most, and a still one this often at least, since findings also come with time.
const SHORTEST_GAP: Duration = Duration::from_secs(2);
const LONGEST_GAP: Duration = Duration::from_secs(30);
/// How long a notify command that has failed is left alone.
const RETRY: Duration = Duration::from_secs(10);

/// Keep a history of the home in Steward's archive, and send alerts
#[derive(Args)]
pub struct Arguments {
    /// Make one pass and stop, as for a timer
    #[arg(long)]
    once: bool,
    /// A shell command that gets each alert on its stdin
    #[arg(long, value_name = "COMMAND")]
    notify: Option<String>,
    /// The form of an alert
    #[arg(long, value_name = "FORMAT")]
    notify_format: Option<NotifyFormat>,
    /// Also send the changes that the agent makes to jobs
    #[arg(long)]
    notify_changes: bool,
    /// A shell command to run after a good pass, once a minute at most
    #[arg(long, value_name = "COMMAND")]
    heartbeat: Option<String>,
    /// How long either command may take
    #[arg(long, value_name = "SECONDS", default_value_t = 20, value_parser = clap::value_parser!(u16).range(1..))]
    timeout: u16,
    /// How much history to keep from now on; a new archive keeps 400 days
    #[arg(long, value_name = "N")]
    keep_days: Option<NonZeroU16>,
    /// Send a sample alert and a heartbeat, and stop
    #[arg(long, conflicts_with = "once")]
    test: bool,
    /// Print a service that runs this command, and stop
    #[arg(long, conflicts_with_all = ["once", "test"])]
    print_service: bool,
    /// Take over the history that this home had at an earlier path, and stop
    #[arg(long, value_name = "OLD_PATH", conflicts_with_all = ["once", "test", "print_service"])]
    take_over: Option<PathBuf>,
}

struct Recorder {
    recording: Recording,
    notifier: Option<Notifier>,
    heartbeat: Option<String>,
    timeout: Duration,
    notify_failed_at: Option<Instant>,
    standby: Standby,
}

pub fn run(context: &mut Context<'_>, arguments: Arguments) -> Result<Exit> {
    let config = ConfigFile::load()?;
    if arguments.print_service {
        return print_service(context, &arguments, &config);
    }
    if let Some(path) = &arguments.take_over {
        return take_over(context, path);
    }
    let timeout = Duration::from_secs(arguments.timeout.into());
    let format = arguments
        .notify_format
        .or(config.notify_format)
        .unwrap_or_default();
    let is_set = |command: &String| !command.trim().is_empty();
    let notifier = arguments
        .notify
        .or(config.notify)
        .filter(is_set)
        .map(|command| Notifier {
            command,
            format,
            timeout,
        });
    let keep_days = arguments.keep_days.or(config.keep_days.map(|days| days.0));
    let alerts = if arguments.notify_changes || config.notify_changes == Some(Switch::True) {
        Alerts::TroublesAndChanges
    } else {
        Alerts::Troubles
    };
    let recording = Recording {
        retention: keep_days.map_or(Retention::Unchanged, Retention::Exactly),
        patience: Duration::from_secs(60),
        most_jobs: usize::MAX,
        alerts: notifier.is_some().then_some(alerts),
    };
    let heartbeat = arguments.heartbeat.or(config.heartbeat).filter(is_set);
    let mut recorder = Recorder {
        recording,
        notifier,
        heartbeat,
        timeout,
        notify_failed_at: None,
        standby: Standby::default(),
    };
    if arguments.test {
        return recorder.test(context);
    }
    if !arguments.once {
        return recorder.keep_recording(context);
    }
    let summary = recorder.pass(context)?;
    if context.out.json {
        context.out.list("passes", [summary])?;
    }
    let former = context.engine.former_paths();
    let former: Vec<_> = former.iter().map(|path| path.to_string_lossy()).collect();
    let keep_days = context.engine.archive.days_kept()?;
    context.finish(json!({"keep_days": keep_days, "former_paths": former}))
}

fn take_over(context: &mut Context<'_>, path: &Path) -> Result<Exit> {
    let aside = context.engine.take_over(path)?;
    let aside = aside.as_deref().map(Path::to_string_lossy);
    if context.out.json {
        let taken = json!({"path": path.to_string_lossy(), "set_aside": aside});
        context.out.list("taken_over", [taken])?;
    }
    context.out.say(&format!(
        "This home now has the history of {}.",
        path.display()
    ));
    if let Some(aside) = aside {
        context.out.say(&format!(
            "What Steward had kept since the move is set aside in {aside}."
        ));
    }
    context.finish(json!({}))
}

impl Recorder {
    fn pass(&mut self, context: &mut Context<'_>) -> Result<Value> {
        context.engine.require_writable()?;
        let is_retry_due = self.notify_failed_at.is_none_or(|at| at.elapsed() >= RETRY);
        let notifier = if is_retry_due {
            self.notifier.as_ref()
        } else {
            None
        };
        let pass = match context
            .engine
            .record(&mut context.reader, &self.recording, &mut |_| {})
        {
            Ok(pass) => pass,
            Err(failure) => {
                if let Some(notifier) = notifier {
                    let sent =
                        self.standby
                            .send(&context.engine, &mut context.reader, &failure, notifier);
                    self.notify_failed_at = sent.is_err().then(Instant::now);
                }
                return Err(failure);
            }
        };
        context.out.progress.clear();
        context.out.redactor = context.reader.redactor().clone();
        if pass.new_fires + pass.new_versions > 0 {
            context.out.say(&format!(
                "Recorded {} and {}.",
                plural(pass.new_fires, "fire"),
                plural(pass.new_versions, "version")
            ));
        }
        let mut has_notified = false;
        if let Some(notifier) = notifier {
            self.standby = Standby::after_pass(&context.engine, &pass.findings);
            let sent = notifier.send(&context.engine, context.reader.redactor());
            self.notify_failed_at = sent.is_err().then(Instant::now);
            has_notified = sent?;
        }
        if pass.sees_nothing {
            let what = match &context.engine.home.scope {
                Some(profile) => format!("the profile {profile} of {}", context.engine.place()),
                None => context.engine.place(),
            };
            return Err(
                Error::failed(format!("{what} has vanished or been emptied"))
                    .hint("Its history is kept, and the heartbeat stops until it is back."),
            );
        }
        // While alerts cannot be sent the heartbeat stops too, so that the outside monitor speaks up instead.
        if let Some(command) = &self.heartbeat
            && self.notify_failed_at.is_none()
        {
            alerts::beat(&context.engine, command, self.timeout)?;
        }
        let open = pass
            .findings
            .iter()
            .filter(|finding| finding.needs_attention())
            .count();
        Ok(
            json!({"new_fires": pass.new_fires, "new_versions": pass.new_versions, "open_findings": open, "notified": has_notified}),
        )
    }

    /// A pass that fails is reported once, and tried again.
    fn keep_recording(&mut self, context: &mut Context<'_>) -> Result<Exit> {
        context.engine.require_writable()?;
        // With a notify command there is still work to do.
        if self.notifier.is_none() {
            context.engine.archive.standing()?;
        }
        context.out.say(&format!(
            "Recording {} until stopped.",
            context.engine.place()
        ));
        let stop = crate::signals::stop_flag();
        let mut last_pass = None::<Instant>;
        let mut has_changed = false;
        let mut complaint = None;
        while !stop.load(Ordering::Relaxed) {
            has_changed |= context.reader.poll().any;
            let gap = match (has_changed, self.notify_failed_at) {
                (true, _) => SHORTEST_GAP,
                (false, Some(_)) => RETRY,
                (false, None) => LONGEST_GAP,
            };
            if last_pass.is_none_or(|at| at.elapsed() >= gap) {
                let passed = self.pass(context);
                // One message may not have held all that waits.
                has_changed = passed
                    .as_ref()
                    .is_ok_and(|summary| summary["notified"] == true);
                let failure = passed.err().map(|error| error.sentence());
                if let Some(new) = &failure
                    && failure != complaint
                {
                    context.out.say(&format!("steward: {new}"));
                }
                last_pass = Some(Instant::now());
                complaint = failure;
            }
            std::thread::sleep(POLL);
        }
        context.out.began = true;
        Ok(Exit::Done)
    }

    fn test(&self, context: &mut Context<'_>) -> Result<Exit> {
        let mut ran = Vec::new();
        if let Some(notifier) = &self.notifier {
            let sample = alerts::sample(
                &context.engine.place(),
                notifier.format,
                context.engine.clock().now,
            );
            alerts::run_with_input("notify", &notifier.command, sample, self.timeout)?;
            ran.push("notify");
        }
        if let Some(command) = &self.heartbeat {
            alerts::run_with_input("heartbeat", command, Shown::default(), self.timeout)?;
            ran.push("heartbeat");
        }
        if ran.is_empty() {
            return Err(Error::usage("there is no command to test")
                .hint("Give --notify or --heartbeat, or set either in the config file."));
        }
        if context.out.json {
            context.out.list("tested", &ran)?;
        }
        context
            .out
            .say(&format!("The {} command succeeded.", ran.join(" and the ")));
        context.finish(json!({}))
    }
}

fn print_service(
    context: &mut Context<'_>,
    arguments: &Arguments,
    config: &ConfigFile,
) -> Result<Exit> {
    let program = std::env::current_exe()
        .map_err(|error| Error::failed("cannot find Steward's own path").because(error))?;
    let engine = &context.engine;
    let options = [
        ("home", Some(engine.home.root.display().to_string())),
        (
            "container",
            engine
                .home
                .container
                .as_ref()
                .map(|container| container.name.clone()),
        ),
        ("state-dir", Some(engine.state_dir.display().to_string())),
        (
            "profile",
            engine.home.scope.as_ref().map(ToString::to_string),
        ),
        ("flavor", word_for(engine.home.flavor)),
        ("notify", arguments.notify.clone()),
        ("notify-format", arguments.notify_format.and_then(word_for)),
        ("heartbeat", arguments.heartbeat.clone()),
        (
            "keep-days",
            arguments.keep_days.map(|days| days.to_string()),
        ),
        ("timeout", Some(arguments.timeout.to_string())),
    ];
    let mut command = vec![program.display().to_string(), "record".into()];
    command.extend(
        options
            .into_iter()
            .filter_map(|(name, value)| Some(format!("--{name}={}", value?))),
    );
    command.extend(arguments.notify_changes.then(|| "--notify-changes".into()));
    let container = engine.home.container.as_ref();
    let commands = [
        &arguments.notify,
        &arguments.heartbeat,
        &config.notify,
        &config.heartbeat,
    ];
    let folder = if commands.into_iter().any(Option::is_some) {
        std::env::current_dir().ok()
    } else {
        None
    };
    let service = Service {
        command,
        variables: service::variables(container.map(|container| &*container.engine.0)),
        folder: folder.map(|folder| folder.display().to_string()),
    };
    let unit = service::definition(&service)?;
    // The operator's own command may hold a token, which the service needs whole.
    context.out.redactor = context.out.redactor.revealing();
    // Escaping may hide a secret from the search, so the words are searched as typed too.
    if service
        .command
        .iter()
        .chain([&unit])
        .any(|text| context.out.redactor.finds(text))
    {
        return Err(Error::usage(
            "the command holds one of this home's secrets, which Steward never prints",
        )
        .hint("Put the command in the config file instead."));
    }
    if context.out.json {
        context.out.list("services", [json!({"text": unit})])?;
    } else {
        context.out.print(&context.out.redactor.show(unit))?;
    }
    context.finish(json!({}))
}

/// An option's value as it is typed.
fn word_for(value: impl ValueEnum) -> Option<String> {
    Some(value.to_possible_value()?.get_name().into())
}
