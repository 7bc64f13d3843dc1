//! The files in `cron/output/<job>/`, and what each says about its run.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::tool_markup::ends_in_a_tool_call;
use super::*;
use crate::home::io::files;
use crate::model::{Hollow, JobId, OutputKind, Stamp};
use crate::text::one_line;

pub const FOLDER: &str = "cron/output";
/// How much of one output is shown.
const SHOWN_BYTES: u64 = 4 << 20;

pub fn folder(dir: &ProfileDir, job: &JobId) -> Option<PathBuf> {
    Some(dir.path(FOLDER).join(job.as_folder()?))
}

/// An output file, and the wall-clock time in its name.
#[derive(Clone, Debug)]
pub struct Written {
    pub name: Arc<str>,
    pub wall: Time,
}

/// A job's outputs, oldest first.
pub fn list(dir: &ProfileDir, job: &JobId) -> Source<Vec<Written>> {
    let Some(folder) = job.as_folder() else {
        return Source::Absent;
    };
    let written = |name: String| {
        Some(Written {
            wall: Stamp::from_digits(name.strip_suffix(".md")?)?.wall,
            name: name.into(),
        })
    };
    dir.list(StoreKind::Outputs, &format!("{FOLDER}/{folder}"))
        .and_then(|names| Source::Present(names.into_iter().filter_map(written).collect()))
}

/// The first lines of an output, which name the job and its schedule.
pub fn header(dir: &ProfileDir, job: &JobId, name: &str) -> Option<String> {
    files::read_start(&folder(dir, job)?.join(name), 1_024).ok()
}

/// When Hermes removes a one-shot that has not run, it leaves a notice where the output would have been.
pub fn is_removal_notice(text: &str) -> bool {
    text.starts_with("# Cron job removed")
}

pub fn job_name(text: &str) -> Option<&str> {
    Some(
        text.lines()
            .next()?
            .strip_prefix("# Cron Job: ")?
            .trim_end_matches(" (FAILED)"),
    )
}

pub fn schedule(text: &str) -> Option<&str> {
    header_value(text, "**Schedule:** ")
}

fn header_lines(text: &str) -> impl Iterator<Item = &str> {
    text.lines()
        .take(10)
        .take_while(|line| !line.starts_with("## ") && *line != "---")
}

fn header_value<'a>(text: &'a str, label: &str) -> Option<&'a str> {
    header_lines(text).find_map(|line| line.strip_prefix(label))
}

fn has_failed_title(text: &str) -> bool {
    text.lines()
        .next()
        .is_some_and(|title| title.ends_with("(FAILED)"))
}

/// Everything under a job's output folder that is not itself a folder, relative to it.
pub fn all_files(
    dir: &ProfileDir,
    job: &JobId,
) -> std::io::Result<Vec<(PathBuf, std::fs::Metadata)>> {
    let Some(root) = folder(dir, job).filter(|root| root.symlink_metadata().is_ok()) else {
        return Ok(Vec::new());
    };
    let mut found = Vec::new();
    let mut folders = vec![PathBuf::new()];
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
    let mut text = files::read_start(path, SHOWN_BYTES)?;
    if text.len() as u64 >= SHOWN_BYTES {
        text += "\n[the file goes on; only its first 4 MiB are shown]";
    }
    Ok(text)
}

/// What the model was sent, and what it answered or how it failed. A script's output has neither.
fn sections(text: &str) -> Option<(&str, &str)> {
    let after_header = text
        .split_once("\n## Prompt")
        .map_or(text, |(_, rest)| rest);
    counted_sections(text, after_header).or_else(|| {
        // With no counts, the last heading is the best guess, because a prompt can quote an earlier output.
        let heading = if has_failed_title(text) {
            "\n## Error"
        } else {
            "\n## Response"
        };
        let (at, _) = after_header
            .rmatch_indices(heading)
            .find(|(at, _)| after_header[at + heading.len()..].starts_with(['\r', '\n']))?;
        Some((&after_header[..at], &after_header[at + heading.len()..]))
    })
}

/// From 0.22 the header counts the prompt's characters, since both prompt and answer can hold any heading.
fn counted_sections<'a>(text: &str, after_header: &'a str) -> Option<(&'a str, &'a str)> {
    let characters: usize = header_value(text, "**Prompt Characters:** ")?
        .trim()
        .parse()
        .ok()?;
    let (counted_end, _) = after_header.char_indices().nth(characters)?;
    let end = counted_end + after_header[counted_end..].find("**Response Characters:**")?;
    let (_, answer) = after_header[end..].split_once("## Response")?;
    Some((&after_header[..end], answer))
}

/// What follows each heading that could start an answer.
pub fn after_headings(text: &str) -> impl Iterator<Item = &str> {
    const HEADING: &str = "\n## Response";
    let rests = text.match_indices(HEADING);
    let rests = rests.map(|(at, _)| &text[at + HEADING.len()..]);
    rests.filter(|rest| rest.starts_with(['\r', '\n']))
}

/// What the answer of a good run could be, longest first. It is empty where the output itself says.
pub fn possible_answers(text: &str) -> Vec<&str> {
    let after_header = text
        .split_once("\n## Prompt")
        .map_or(text, |(_, rest)| rest);
    if has_failed_title(text)
        || header_value(text, "**Mode:**").is_some()
        || counted_sections(text, after_header).is_some()
    {
        return Vec::new();
    }
    after_headings(after_header).map(str::trim).collect()
}

/// All that the model was sent. It ends with the job's own prompt.
pub fn prompt(text: &str) -> Option<&str> {
    let (sent, _) = sections(text)?;
    Some(
        sent.rsplit_once("\n## Run Context")
            .map_or(sent, |(before, _)| before)
            .trim(),
    )
}

/// The part of an output after its header and prompt.
pub fn answer(text: &str) -> &str {
    if header_value(text, "**Mode:**").is_some()
        && let Some((_, printed)) = text.split_once("\n---")
    {
        return printed.trim();
    }
    match sections(text) {
        Some((_, error)) if has_failed_title(text) => error.trim().trim_matches('`').trim(),
        Some((_, answer)) => answer.trim(),
        None => text.splitn(3, "\n\n").last().unwrap_or(text).trim(),
    }
}

pub fn kind_of(text: &str) -> OutputKind {
    let status = header_value(text, "**Status:** ")
        .unwrap_or_default()
        .to_lowercase();
    let answer = answer(text);
    let (first_line, rest) = answer.split_once('\n').unwrap_or((answer, ""));
    if status.starts_with("blocked") {
        let reason = text
            .lines()
            .find_map(|line| line.strip_prefix("**Reason:** "));
        OutputKind::Blocked(reason.unwrap_or(answer).into())
    } else if has_failed_title(text) || status.contains("failed") {
        OutputKind::Failed(answer.into())
    } else if first_line.trim_end() == "[CRON_FAILURE]"
        && header_value(text, "**Prompt Characters:** ").is_some()
    {
        OutputKind::Failed(rest.trim().into())
    } else if header_lines(text).any(|line| line.contains("wakeAgent=false")) {
        OutputKind::Silent("its script told the agent not to wake")
    } else if status.starts_with("silent") {
        OutputKind::Silent("its script printed nothing")
    } else if status.starts_with("no_change") {
        OutputKind::Silent("its monitor saw no change")
    } else if is_silence(answer) {
        OutputKind::Silent("the agent chose to say nothing")
    } else {
        OutputKind::Answer
    }
}

/// An agent stays silent by starting with a bracketed marker, or by giving any marker a first or last line.
fn is_silence(answer: &str) -> bool {
    const BRACKETED: [&str; 3] = ["[SILENT]", "[静默]", "[沉默]"];
    const BARE: [&str; 5] = ["SILENT", "NO_REPLY", "NO REPLY", "静默", "沉默"];
    const LONGEST_LINE: usize = 64;
    let is_marker = |line: &str| {
        let word =
            line.trim_matches(|letter: char| !letter.is_alphanumeric() && !"[]".contains(letter));
        let mut markers = BRACKETED.iter().chain(&BARE);
        line.len() <= LONGEST_LINE
            && markers.any(|marker| one_line(word).eq_ignore_ascii_case(marker))
    };
    let starts_with = |marker: &&str| {
        answer
            .get(..marker.len())
            .is_some_and(|start| start.eq_ignore_ascii_case(marker))
    };
    BRACKETED.iter().any(starts_with)
        || answer.lines().next().is_some_and(is_marker)
        || answer.lines().next_back().is_some_and(is_marker)
}

/// What a removal notice says of the one-shot: its name, and when it was due.
pub fn removed_one_shot(text: &str) -> Option<(&str, Stamp)> {
    let value = |label: &str| {
        text.lines()
            .find_map(|line| line.strip_prefix(label))
            .map(str::trim)
    };
    if !is_removal_notice(text) {
        return None;
    }
    Some((
        value("- name:")?,
        Stamp::parse(value("- scheduled run time:")?)?,
    ))
}

/// Why an agent's run that ended well is hollow. What a script prints is its answer, whatever it says.
pub fn hollow(text: &str) -> Option<Hollow> {
    if has_failed_title(text) || header_value(text, "**Mode:**").is_some() {
        return None;
    }
    let (sent, answer) = sections(text)?;
    let answer = answer.trim();
    if has_own_line(sent, |line| line == "## Script Error") {
        Some(Hollow::ScriptFailed)
    } else if has_own_line(sent, |line| {
        line.starts_with('[') && line.contains("skill(s)") && line.contains("skipped")
    }) {
        Some(Hollow::SkillSkipped)
    } else if answer.is_empty() || answer == "(No response generated)" {
        Some(Hollow::EmptyAnswer)
    } else if ends_in_a_tool_call(answer) {
        Some(Hollow::ToolCallAsText)
    } else {
        is_only_an_error(answer).then_some(Hollow::OnlyAnError)
    }
}

/// Looks outside fenced blocks, which hold what a script printed or another job said.
fn has_own_line(prompt: &str, fits: impl Fn(&str) -> bool) -> bool {
    prompt
        .split("\n```")
        .step_by(2)
        .flat_map(str::lines)
        .any(fits)
}

/// An answer may well report an error, so only the forms that a provider or Python gives one in count.
fn is_only_an_error(answer: &str) -> bool {
    const STARTS: [&str; 6] = [
        "api call failed",
        "error code:",
        "error:",
        "http 4",
        "http 5",
        "{\"error\"",
    ];
    const LONGEST: usize = 500;
    if answer.starts_with("Traceback (most recent call last)") {
        return true;
    }
    if answer.len() > LONGEST || answer.contains("\n\n") {
        return false;
    }
    let text = answer.trim_start_matches(|letter: char| !letter.is_ascii_graphic());
    let first_word = text.split(' ').next().unwrap_or_default();
    let lowered = text.to_lowercase();
    first_word.ends_with("Error:") || STARTS.iter().any(|start| lowered.starts_with(start))
}

/// The job's own prompt within all that the model was sent, which puts skills, a notice, the notepad and other
/// outputs before it. Those can hold any text, so where the prompt starts is a guess unless it is among `known`.
pub fn own_prompt<'a>(sent: &'a str, known: &[&str]) -> &'a str {
    let is_the_notice = |at: &usize| {
        sent[*at..]
            .lines()
            .next()
            .is_some_and(|line| line.contains("scheduled"))
    };
    let notice = sent
        .match_indices("[IMPORTANT:")
        .map(|(at, _)| at)
        .find(is_the_notice)
        .or(sent.starts_with("[IMPORTANT:").then_some(0));
    let mut rest = notice.map_or(sent, |at| {
        sent[at..].split_once("]\n\n").map_or("", |(_, rest)| rest)
    });
    let is_block = |text: &str| {
        [
            "## Output from job",
            "## Your previous run",
            "## Script Output",
            "## Script Error",
            "## Monitor",
        ]
        .iter()
        .any(|heading| text.starts_with(heading))
    };
    let has_notepad = rest.starts_with("## Job notepad");
    if !has_notepad && !is_block(rest) {
        return rest;
    }
    let guess_from = rest;
    let ends_with = |prompt: &&&str| {
        !prompt.is_empty()
            && guess_from
                .strip_suffix(**prompt)
                .is_some_and(|before| before.ends_with("\n\n"))
    };
    if has_notepad {
        let entries = rest.split_once("\n\n").map_or("", |(_, entries)| entries);
        let mut gaps = entries
            .match_indices("\n\n")
            .map(|(at, _)| &entries[at + 2..]);
        rest = gaps
            .clone()
            .find(|after| is_block(after))
            .or_else(|| gaps.next())
            .unwrap_or("");
    }
    while is_block(rest) {
        rest = rest
            .split_once("\n```\n")
            .and_then(|(_, body)| body.split_once("\n```\n\n"))
            .map_or("", |(_, after)| after);
    }
    match known
        .iter()
        .filter(ends_with)
        .max_by_key(|prompt| prompt.len())
    {
        // A note's second paragraph cannot be told from a paragraph that was put before the prompt.
        Some(prompt) if has_notepad || rest.contains("\n```") || prompt.len() > rest.len() => {
            &guess_from[guess_from.len() - prompt.len()..]
        }
        _ => rest,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn counted_sections_may_each_hold_the_other_heading() {
        let sent = "Größe:\n\n**Response Characters:** 2\n## Response\n\nno";
        let given = "`ls` first.\n\n## Response\n\nThen `df`";
        let text = format!(
            "# Cron Job: a\n\n**Prompt Characters:** {}\n## Prompt\n\n{sent}\n\n**Response \
             Characters:** {}\n## Response\n\n{given}\n",
            sent.chars().count(),
            given.chars().count()
        );
        assert_eq!((prompt(&text), answer(&text)), (Some(sent), given));
        assert_eq!(
            kind_of(&text.replace(given, "[CRON_FAILURE]\nNo tables.")),
            OutputKind::Failed("No tables.".into())
        );
        for marker in ["*NO_REPLY*", "[静默]", "沉默。", "Nothing.\n**[silent]**"] {
            assert!(
                matches!(kind_of(&text.replace(given, marker)), OutputKind::Silent(_)),
                "{marker}"
            );
        }
    }

    #[test]
    fn only_the_runs_own_answer_can_be_silent() {
        let quoting = "# Cron Job: a\n\n## Prompt\n\nReply [SILENT] if idle.\n## \
                       Response\n\n[SILENT]\n\n## Response\n\n";
        assert_eq!(
            kind_of(&format!("{quoting}All good.\n")),
            OutputKind::Answer
        );
        assert!(matches!(
            kind_of(&format!("{quoting}Nothing new.\nno_reply\n")),
            OutputKind::Silent(_)
        ));
        assert_eq!(
            kind_of("# Cron Job: a (FAILED)\n\n## Prompt\n\nx\n\n## Error\n\n```\nboom\n```\n"),
            OutputKind::Failed("boom".into())
        );
    }
}
