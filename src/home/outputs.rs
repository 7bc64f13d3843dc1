//! The files in `cron/output/<job>/`, and what each says about its run.

use super::files::{self, names_in};
use super::{ProfileDir, linking::Written};
use crate::model::fire::Said;
use crate::model::ids::JobId;
use crate::model::text::one_line;
use crate::model::time::Stamp;
use std::io::Read;
use std::path::{Path, PathBuf};

pub const FOLDER: &str = "cron/output";
/// How much of one output is shown.
const SHOWN_BYTES: u64 = 4 << 20;

pub fn folder(dir: &ProfileDir, job: &JobId) -> Option<PathBuf> {
    Some(dir.path(FOLDER).join(job.as_folder()?))
}

/// A job's outputs, oldest first.
pub(super) fn list(dir: &ProfileDir, job: &JobId) -> Vec<Written> {
    let names = folder(dir, job).map(|folder| names_in(&folder)).unwrap_or_default();
    let written =
        |name: String| Some(Written { wall: Stamp::from_digits(name.strip_suffix(".md")?)?.wall, name: name.into() });
    names.into_iter().filter_map(written).collect()
}

/// Everything under a job's output folder that is not itself a folder, relative to it.
pub fn all_files(dir: &ProfileDir, job: &JobId) -> std::io::Result<Vec<(PathBuf, std::fs::Metadata)>> {
    let Some(root) = folder(dir, job).filter(|root| root.symlink_metadata().is_ok()) else { return Ok(Vec::new()) };
    let (mut found, mut folders) = (Vec::new(), vec![PathBuf::new()]);
    while let Some(inner) = folders.pop() {
        for entry in std::fs::read_dir(root.join(&inner))? {
            let entry = entry?;
            match (inner.join(entry.file_name()), entry.metadata()?) {
                (path, metadata) if metadata.is_dir() => folders.push(path),
                file => found.push(file),
            }
        }
    }
    found.sort_by(|a, b| a.0.cmp(&b.0));
    Ok(found)
}

pub fn text(path: &Path) -> std::io::Result<String> {
    let mut bytes = Vec::with_capacity(4_096);
    let cut = files::open(path)?.take(SHOWN_BYTES).read_to_end(&mut bytes)? as u64 == SHOWN_BYTES;
    let text = String::from_utf8_lossy(&bytes).replace("\r\n", "\n");
    Ok(if cut { text + "\n[the file goes on; only its first 4 MiB are shown]" } else { text })
}

/// The part of an output after its header and prompt.
pub fn answer(text: &str) -> &str {
    // The last heading counts, because a prompt can quote an earlier job's whole output.
    let failed = text.lines().next().is_some_and(|title| title.ends_with("(FAILED)"));
    let after = text.rsplit_once(if failed { "\n## Error\n" } else { "\n## Response\n" });
    let script = text.split_once("\n---\n").filter(|(header, _)| header.contains("**Mode:**"));
    let plain = || text.splitn(3, "\n\n").last().unwrap_or(text);
    script.or(after).map_or_else(plain, |(_, answer)| answer).trim().trim_matches('`').trim()
}

pub fn said(text: &str) -> Said {
    let header = text.lines().take(10).take_while(|line| !line.starts_with("## ") && *line != "---");
    let status = header.clone().find_map(|line| line.strip_prefix("**Status:** ")).unwrap_or_default();
    let is_token = |line: Option<&str>| {
        line.is_some_and(|line| {
            line.len() < 20
                && matches!(&*one_line(line).to_uppercase(), "[SILENT]" | "SILENT" | "NO_REPLY" | "NO REPLY")
        })
    };
    let answer = answer(text);
    if header.clone().next().is_some_and(|title| title.ends_with("(FAILED)"))
        || status.contains("failed")
        || status.starts_with("BLOCKED")
    {
        Said::Failed(answer.chars().take(2_000).collect())
    } else if header.clone().any(|line| line.contains("wakeAgent=false")) {
        Said::Silent("its script told the agent not to wake")
    } else if status.starts_with("silent") {
        Said::Silent("its script printed nothing")
    } else if status.starts_with("no_change") {
        Said::Silent("its monitor saw no change")
    } else if is_token(answer.lines().next())
        || is_token(answer.lines().last())
        || answer.get(..8).is_some_and(|start| is_token(Some(start)) && start.starts_with('['))
    {
        Said::Silent("the agent chose to say nothing")
    } else {
        Said::Answer
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_runs_own_answer_can_be_silent() {
        let quoting =
            "# Cron Job: a\n\n## Prompt\n\nReply [SILENT] if idle.\n## Response\n\n[SILENT]\n\n## Response\n\n";
        assert_eq!(said(&format!("{quoting}All good.\n")), Said::Answer);
        assert!(matches!(said(&format!("{quoting}Nothing new.\nno_reply\n")), Said::Silent(_)));
        assert_eq!(
            said("# Cron Job: a (FAILED)\n\n## Prompt\n\nx\n\n## Error\n\n```\nboom\n```\n"),
            Said::Failed("boom".into())
        );
    }
}
