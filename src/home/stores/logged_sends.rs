//! The scheduler's lines in `logs/agent.log` that say where a message went. Nothing else in a home names the chats
//! that a past fire reached.

use std::collections::HashMap;
use std::sync::OnceLock;

use memchr::memmem;

use super::logs;
use super::*;
use crate::home::io::files;
use crate::model::receipt::Receipt;

/// Hermes rotates a log at a third of this, unless it is told otherwise.
const MOST_BYTES: u64 = 16 << 20;
const BEFORE_ID: &str = ": Job '";

/// The log and its rotated copies, newest first. Each is read when it is first needed.
pub struct LoggedSends(Vec<(String, OnceLock<LogFile>)>);

/// Its times are the server's clock, counted as if it were UTC.
#[derive(Default)]
pub struct LogFile {
    pub starts: Option<Time>,
    /// A send that went well is logged only at that level.
    pub keeps_info: bool,
    by_job: HashMap<String, Vec<(Time, Receipt)>>,
}

impl LoggedSends {
    pub fn list(dir: &ProfileDir) -> Self {
        let names = logs::with_rotations(dir, logs::FILES[0]).into_iter();
        Self(names.map(|name| (name, OnceLock::new())).collect())
    }

    /// One that cannot be read counts as empty, so it proves nothing.
    pub fn files<'a>(&'a self, dir: &'a ProfileDir) -> impl Iterator<Item = &'a LogFile> {
        self.0.iter().map(|(name, file)| {
            file.get_or_init(|| {
                LogFile::parse(&files::read_end(&dir.path(name), MOST_BYTES).unwrap_or_default())
            })
        })
    }
}

impl LogFile {
    fn parse(text: &str) -> Self {
        let mut by_job = HashMap::<String, Vec<(Time, Receipt)>>::new();
        for at in memmem::find_iter(text.as_bytes(), BEFORE_ID) {
            if let Some((job, wall, receipt)) = send_at(text, at) {
                by_job.entry(job.into()).or_default().push((wall, receipt));
            }
        }
        for sends in by_job.values_mut() {
            sends.sort_by_key(|(wall, _)| *wall);
        }
        Self {
            starts: text.lines().find_map(logs::first_line).map(|it| it.wall),
            keeps_info: memmem::find(text.as_bytes(), b" INFO ").is_some(),
            by_job,
        }
    }

    /// Oldest first.
    pub fn of_job(&self, job: &str) -> &[(Time, Receipt)] {
        self.by_job.get(job).map_or(&[], Vec::as_slice)
    }
}

/// Only the scheduler's own lines count, since an agent's can quote anything.
fn send_at(text: &str, at: usize) -> Option<(&str, Time, Receipt)> {
    let rest = text[at + BEFORE_ID.len()..].lines().next()?;
    let (job, message) = rest.split_once("': ")?;
    let receipt = Receipt::in_log(message)?;
    let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
    let record = logs::first_line(&text[start..=at])?;
    let is_schedulers = record.logger.starts_with("cron.") || record.logger == "__main__";
    (is_schedulers && record.message.is_empty()).then_some((job, record.wall, receipt))
}
