//! `logs/gateway-exit-diag.log`, in which a gateway notes each start and each exit as a line of JSON.

use super::*;
use crate::home::io::dir::ProfileDir;
use crate::home::io::files;

const FILE: &str = "logs/gateway-exit-diag.log";
/// Hermes never rotates the file, and this much of its end holds thousands of starts.
const READ_BYTES: u64 = 1 << 20;

/// The times that a gateway was started after another had ended, oldest first.
#[derive(Default)]
pub struct Restarts(pub Vec<Restart>);

pub struct Restart {
    /// The last that the file knows of the earlier gateway. One that was killed may have lived on for a while.
    pub last_seen: Time,
    pub started: Time,
}

impl CachedStore for Restarts {
    const FILES: &'static [&'static str] = &[FILE];

    fn read(dir: &ProfileDir, _: &Problems) -> Source<Self> {
        // It only adds causes, so one that cannot be read is no problem.
        let text = files::read_end(&dir.path(FILE), READ_BYTES).unwrap_or_default();
        Source::Present(Self(restarts(&text)))
    }
}

fn restarts(text: &str) -> Vec<Restart> {
    let mut found = Vec::new();
    let mut exited = None;
    for entry in text.lines().map(crate::syntax::json::value_or_null) {
        let Some(at) = Time::from_json(&entry["ts"]) else {
            continue;
        };
        match entry["tag"].as_str().unwrap_or_default() {
            "gateway.start" => found.extend(exited.take().map(|last_seen| Restart {
                last_seen,
                started: at,
            })),
            "gateway.previous_unclean_exit" => {
                let signs = ["last_heartbeat_at", "prior_started_at"]
                    .map(|key| Time::from_json(&entry[key]));
                found.extend(signs.into_iter().flatten().max().map(|last_seen| Restart {
                    last_seen,
                    started: at,
                }));
                exited = None;
            }
            tag if ["gateway.exit", "asyncio.run", "atexit"]
                .iter()
                .any(|start| tag.starts_with(start)) =>
            {
                exited = Some(at);
            }
            _ => {}
        }
    }
    found
}
