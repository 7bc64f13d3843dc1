//! The small demo's logs, and the outage that they tell of.

use itertools::Itertools;
use std::io::Write;
use std::path::Path;

use jiff::tz::TimeZone;
use serde_json::json;

use super::scribe::Written;
use super::script::JobScript;
use crate::model::{HOUR, MINUTE, Outage, Time};

/// The gateway was killed the day before, and stayed down for seven hours.
pub fn outage(now: Time) -> Outage {
    let from = now.floor(HOUR).plus(-30 * HOUR + 7 * MINUTE);
    Outage {
        from,
        until: Some(from.plus(7 * HOUR + 31 * MINUTE)),
    }
}

pub struct Happening {
    at: Time,
    level: &'static str,
    text: String,
}

/// What the scheduler and the agent say of one run.
pub struct LoggedRun<'a> {
    pub id: &'a str,
    pub job: &'a JobScript,
    pub session: Option<String>,
    pub claimed: Time,
    pub finished: Time,
    pub error: Option<&'a str>,
    pub delivery_error: Option<&'a str>,
}

impl LoggedRun<'_> {
    pub fn entries(&self) -> Vec<Happening> {
        let Self {
            id,
            job,
            claimed,
            finished,
            ..
        } = self;
        let entry = |at: &Time, level, text: String| Happening {
            at: *at,
            level,
            text,
        };
        let mut entries = vec![entry(
            claimed,
            "INFO",
            format!("cron.scheduler: Starting job '{}' (ID: {id})", job.name),
        )];
        if let Some(session) = &self.session {
            let text = format!("[{session}] agent.tools: terminal ran: {}", job.command);
            entries.push(entry(&claimed.plus(2), "INFO", text));
        }
        let last_line = self
            .error
            .map(|error| error.lines().last().unwrap_or_default());
        entries.push(match last_line {
            Some(error) => {
                let traceback = format!(
                    "Traceback (most recent call last):\n  \
                     File \"cron/scheduler.py\", line 412, in run_job\n    \
                     output = run_script(job)\n  \
                     File \"cron/scripts.py\", line 88, in run_script\n    \
                     raise RuntimeError(stderr)\n\
                     RuntimeError: {error}"
                );
                let text = format!("cron.scheduler: Job '{id}' ended in an error\n{traceback}");
                entry(finished, "ERROR", text)
            }
            None => entry(
                finished,
                "INFO",
                format!("cron.scheduler: Job '{id}' is done"),
            ),
        });
        if let Some(error) = self.delivery_error {
            let to = &job.deliver;
            let text = format!("cron.scheduler: Job '{id}': delivery error: {error} (target {to})");
            entries.push(entry(finished, "ERROR", text));
        }
        entries
    }
}

fn append(dir: &Path, file: &str, text: &str) -> Written {
    std::fs::create_dir_all(dir.join("logs"))?;
    let mut log = std::fs::File::options()
        .append(true)
        .create(true)
        .open(dir.join("logs").join(file))?;
    Ok(log.write_all(text.as_bytes())?)
}

/// The demo's server keeps UTC.
pub fn write(dir: &Path, mut entries: Vec<Happening>) -> Written {
    entries.sort_by_key(|entry| entry.at);
    let line = |entry: &Happening| {
        let at = entry.at.format(&TimeZone::UTC, "%Y-%m-%d %H:%M:%S,%3f");
        format!("{at} {} {}\n", entry.level, entry.text)
    };
    append(
        dir,
        "agent.log",
        &entries.iter().map(line).collect::<String>(),
    )?;
    entries.retain(|entry| entry.level != "INFO");
    append(dir, "errors.log", &entries.iter().map(line).join(""))
}

/// Records the restart after the outage, and returns what the gateway logged of it.
pub fn restart(dir: &Path, outage: Outage) -> Written<Happening> {
    let at = outage.until.unwrap_or(outage.from);
    let record =
        json!({"ts": at, "tag": "gateway.previous_unclean_exit", "last_heartbeat_at": outage.from});
    append(dir, "gateway-exit-diag.log", &format!("{record}\n"))?;
    Ok(Happening {
        at,
        level: "WARNING",
        text: "gateway.lifecycle: Starting after a gateway that was killed".into(),
    })
}
