//! The lines in `agent.log` that tell of a job which was resumed after it had been due.
//!
//! A pause leaves nothing once it is lifted. From 0.21.5 this line is its one trace.

use memchr::memmem;

use super::logs;
use crate::home::io::dir::ProfileDir;
use crate::home::io::files;
use crate::model::{Stamp, Time, host_zone};

const MARK: &str = "' resumed with occurrence ";
/// Hermes rotates the log at 5 MiB unless it is told otherwise.
const READ_BYTES: u64 = 8 << 20;

#[derive(Debug, PartialEq)]
pub struct Resume {
    /// The server's clock, counted as if it were UTC.
    pub wall: Time,
    pub job_name: String,
    /// The first time that the job was due while it was paused.
    pub due: Time,
}

/// They only explain slots, so a log that cannot be read is no problem here.
pub fn all(dir: &ProfileDir) -> Vec<Resume> {
    let texts = logs::with_rotations(dir, logs::FILES[0])
        .into_iter()
        .filter_map(|file| files::read_end(&dir.path(&file), READ_BYTES).ok());
    texts.flat_map(|text| resumes_in(&text)).collect()
}

fn resumes_in(text: &str) -> Vec<Resume> {
    let line_around = |at: usize| {
        let start = text[..at].rfind('\n').map_or(0, |end| end + 1);
        text[start..].lines().next()
    };
    let marks = memmem::find_iter(text.as_bytes(), MARK);
    marks.filter_map(line_around).filter_map(resume).collect()
}

fn resume(line: &str) -> Option<Resume> {
    let record = logs::first_line(line).filter(|record| record.logger == "cron.jobs")?;
    let (job_name, rest) = record.message.strip_prefix("Job '")?.rsplit_once(MARK)?;
    Some(Resume {
        wall: record.wall,
        job_name: job_name.into(),
        due: Stamp::parse(rest.split(' ').next()?)?.at(host_zone()),
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_schedulers_own_line_counts() {
        let said = "Job 'Bo's list' resumed with occurrence 2026-10-28T05:05:00-05:00";
        let log = format!(
            "2026-10-29 18:07:01,000 INFO [s1] agent.turn: {said}\n{said}\n\
             2026-10-29 18:07:02,500 INFO cron.jobs: {said} and so on\n\
             2026-10-29 18:07:03,000 INFO cron.jobs: Job 'x{MARK}soon"
        );
        let time = |text| Stamp::parse(text).unwrap().wall;
        let wanted = Resume {
            wall: time("2026-10-29T18:07:02.5"),
            job_name: "Bo's list".into(),
            due: time("2026-10-28T10:05:00"),
        };
        assert_eq!(resumes_in(&log), [wanted]);
    }
}
