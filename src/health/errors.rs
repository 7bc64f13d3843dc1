//! Tells one stored error from another, and shortens one that repeats itself.

use crate::model::digest::sha256;
use regex::Regex;
use std::collections::HashSet;
use std::sync::LazyLock;

fn pattern(text: &str) -> Regex {
    Regex::new(text).expect("the pattern is a constant")
}

/// It is the same for errors that differ only in numbers, times or ids.
pub fn digest(error: &str) -> String {
    let is_in_token = |letter: char| {
        letter.is_ascii_alphanumeric()
            || "-_".contains(letter)
            || !letter.is_ascii() && letter.is_alphabetic()
    };
    let mut kept = Vec::new();
    let mut follows_number = false;
    for token in error
        .split(|letter| !is_in_token(letter))
        .filter(|token| !token.is_empty())
    {
        let word = token.to_lowercase();
        if !token.is_ascii() {
            // Some scripts put no space around a number.
            kept.push(word.replace(|letter: char| letter.is_ascii_digit(), ""));
        } else if !varies(&word) {
            // One file is the same trouble as two files.
            let singular = word.strip_suffix('s').unwrap_or(&word);
            kept.push(if follows_number {
                singular.into()
            } else {
                word
            });
        }
        follows_number = token.contains(|letter: char| letter.is_ascii_digit());
    }
    sha256(kept.join(" "))[..8].into()
}

/// Whether a word is a number, a part of a time, or an id.
fn varies(word: &str) -> bool {
    const OF_TIMES: &str = "am pm utc gmt ms sec secs second seconds min mins minute minutes hour hours day days week weeks \
        mon tue wed thu fri sat sun monday tuesday wednesday thursday friday saturday sunday \
        jan feb mar apr may jun jul aug sep oct nov dec \
        january february march april june july august september october november december";
    static TIME_WORDS: LazyLock<HashSet<&str>> = LazyLock::new(|| OF_TIMES.split(' ').collect());
    let is_hex = word.len() >= 8
        && word
            .bytes()
            .all(|byte| byte.is_ascii_hexdigit() || byte == b'-');
    let is_made_up =
        word.len() >= 11 && ["tmp", "req_"].iter().any(|start| word.starts_with(start));
    word.contains(|letter: char| letter.is_ascii_digit())
        || is_hex
        || is_made_up
        || TIME_WORDS.contains(word)
}

/// Hermes joins what each of its attempts to deliver said, and they mostly say the same. The last of those is kept.
pub fn without_repeats(error: &str) -> String {
    let clauses: Vec<&str> = error.split("; ").collect();
    let is_repeated = |at: usize| {
        let reason = clauses[at]
            .split_once(": ")
            .map_or(clauses[at], |(_, reason)| reason);
        clauses[at + 1..]
            .iter()
            .take(10)
            .any(|later| later.contains(reason))
    };
    let kept = (0..clauses.len()).filter(|at| !is_repeated(*at));
    kept.map(|at| clauses[at]).collect::<Vec<_>>().join("; ")
}

/// Whether a provider has said that it does not serve the model.
pub fn is_about_a_gone_model(error: &str) -> bool {
    static GONE: LazyLock<Regex> = LazyLock::new(|| {
        pattern(
            r"(?i-u)model[ -~]{0,100}(not[ _]found|not exist|no longer|not available|deprecated|retired|decommissioned)|(unknown|invalid|no such|not a valid) model",
        )
    });
    error.to_ascii_lowercase().contains("model") && GONE.is_match(error)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_are_the_same_unless_their_words_differ() {
        for (one, other) in [
            (
                "RAID degraded at 03:15, 1 disk left",
                "RAID degraded at 4:20 pm, 2 disks left",
            ),
            (
                "Mon Jun 15: timed out after 30 seconds",
                "Tue Jul 7: timed out after 2 minutes",
            ),
            (
                "request 9f2c-aa71 failed in /tmp/tmpabcdefgh",
                "request deadbeef failed in /tmp/tmpzyxwvuts",
            ),
            ("磁盘已满90%", "磁盘已满95%"),
        ] {
            assert_eq!(digest(one), digest(other), "{one}");
        }
        for (one, other) in [
            ("exit 1: RAID degraded", "exit 1: FILESYSTEM CORRUPT"),
            ("ConnectionError", "PermissionError"),
            ("磁盘已满90%", "内存不足90%"),
        ] {
            assert_ne!(digest(one), digest(other), "{one}");
        }
    }

    #[test]
    fn a_reason_is_given_once_for_each_chat() {
        let to = |chat| {
            format!(
                "live adapter send failed: gone; live adapter delivery to {chat} failed: gone; delivery error: gone (target {chat})"
            )
        };
        assert_eq!(
            without_repeats(&format!("{}; {}", to("a:1"), to("b:2"))),
            "delivery error: gone (target a:1); delivery error: gone (target b:2)"
        );
        assert_eq!(
            without_repeats("first: one; second: two"),
            "first: one; second: two"
        );
    }

    #[test]
    fn a_gone_model_is_told_from_other_faults_of_a_provider() {
        assert!(is_about_a_gone_model(
            "HTTP 400: The model mock-retired is no longer served."
        ));
        assert!(is_about_a_gone_model("{'code': 'model_not_found'}"));
        assert!(!is_about_a_gone_model("HTTP 429: the model is overloaded"));
    }
}
