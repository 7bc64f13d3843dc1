//! Credentials that only their label gives away: `DB_PASS=…`, `**API key:** …`, `--password …`.

use crate::text::credentials::shapes::{compile, is_not_variable, is_not_words, looks_random};
use crate::text::secret::{IDENTIFYING, Secret, is_secret_name};
use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// The end of a label and what parts it from its value. The label's start is found by hand, because in the
/// pattern it would multiply the automaton's states.
pub const PATTERN: &str = r#"(?i:pass(?:word|wd|phrase|code)?|pwd?|secret|token|key|creds|credentials?|auth|cookie|_pat)(?:_\d+|(?i:_base))?(?P<separator>[*_`"'\\]{0,4}(?:[ \t]*(?::=|=>|[:=]|(?u:：))| is:? )[ \t]*)|--[a-z-]*(?:pass|password|passphrase|secret|token|key)(?P<space> +)"#;

/// Words that follow a label when people talk about a credential instead of giving one.
const TALK: &str = "a accepted an and any are bad basic bearer been blank bool boolean changed \
                    configured correct default denied disabled empty enabled error example expired failed \
                    false forgotten from has here hidden in incorrect int invalid is masked \
                    missing must n needed new nil no none not null oauth of ok on optional or \
                    password placeholder present prompt provided redacted refreshed rejected \
                    required reset revoked rotated same saved secret see set should stdin stored \
                    str string text that the this to token too true unchanged undefined unknown \
                    unset updated valid was will wrong yes yet your";

/// How sure a label is.
#[derive(Clone, Copy, PartialEq, Eq)]
enum Strength {
    /// People choose the value, so it can be any word.
    Password,
    /// A machine makes the value.
    Token,
    /// Some other `…_key`, which is as often an identifier.
    Weak,
}

struct Labelled<'a> {
    strength: Strength,
    separator: &'a str,
    value: &'a str,
    is_quoted: bool,
    /// `NAME=value`, as in a shell, where no punctuation makes the value an expression.
    is_variable: bool,
    /// More words follow on the same line.
    sentence_goes_on: bool,
}

pub fn ranges(text: &str, known_words: &[Secret]) -> Vec<Range<usize>> {
    static LABEL: LazyLock<Regex> = LazyLock::new(|| compile(PATTERN));
    let mut ranges = Vec::new();
    for found in LABEL.captures_iter(text) {
        let Some(separator) = found.name("separator").or(found.name("space")) else {
            continue;
        };
        let before = &text[..separator.start()];
        let Some(strength) = strength_of(before) else {
            continue;
        };
        let is_in_query = before
            .trim_end_matches(is_part_of_label)
            .ends_with(['?', '&']);
        let (range, is_quoted) = value_after(text, separator.end(), is_in_query);
        let rest = text[range.end..].trim_start_matches([' ', '\t']);
        let sentence_goes_on = !is_quoted && rest.starts_with(char::is_alphabetic);
        let labelled = Labelled {
            strength,
            separator: separator.as_str(),
            value: &text[range.clone()],
            is_quoted,
            is_variable: separator.as_str() == "=" && before.ends_with(char::is_uppercase),
            sentence_goes_on,
        };
        if known_words
            .iter()
            .any(|word| word.expose() == labelled.value)
            || labelled.is_credential()
        {
            ranges.push(range);
        }
    }
    ranges
}

fn is_part_of_label(letter: char) -> bool {
    letter.is_ascii_alphanumeric() || "_-".contains(letter)
}

/// Judges the label that `before` ends with.
fn strength_of(before: &str) -> Option<Strength> {
    const OF_A_CREDENTIAL: [&str; 17] = [
        "access",
        "account",
        "admin",
        "api",
        "app",
        "auth",
        "client",
        "encryption",
        "licence",
        "license",
        "master",
        "private",
        "secret",
        "service",
        "signing",
        "subscription",
        "webhook",
    ];
    let near = &before[before.ceil_char_boundary(before.len().saturating_sub(64))..];
    let ahead = near.trim_end_matches(is_part_of_label);
    let mut label = &near[ahead.len()..];
    if ahead.ends_with('\\') {
        // In JSON, a label that starts a line follows `\n`.
        label = label.strip_prefix(['n', 'r', 't']).unwrap_or(label);
    }
    // `sortKey` and `SORT_KEY` both become `sort`, `key`.
    let mut spaced = String::new();
    for (at, letter) in label.char_indices() {
        if letter.is_ascii_uppercase()
            && label[..at].ends_with(|earlier: char| earlier.is_ascii_lowercase())
        {
            spaced.push('_');
        }
        spaced.push(letter.to_ascii_lowercase());
    }
    let mut words = spaced
        .rsplit(['_', '-'])
        .filter(|word| !matches!(*word, "" | "base") && word.parse::<u32>().is_err());
    let last = words.next()?;
    let joined = words.next();
    let separate = ahead
        .strip_suffix(' ')
        .and_then(|ahead| {
            ahead
                .rsplit(|letter: char| !letter.is_ascii_alphabetic())
                .next()
        })
        .map(str::to_lowercase);
    let kind = joined.or(separate.as_deref()).unwrap_or_default();
    let is_variable = !label.contains(|letter: char| letter.is_ascii_lowercase());
    let ends_with = |ends: &[&str]| ends.iter().any(|end| last.ends_with(end));
    if ends_with(&["password", "passwd", "passphrase", "passcode", "secret"]) {
        return Some(Strength::Password);
    }
    match last {
        "pass" | "pwd" | "pw"
            if matches!(
                kind,
                "first" | "second" | "last" | "final" | "test" | "tests" | "proxy"
            ) =>
        {
            None
        }
        "pass" | "pwd" | "pw" if joined.is_some() || label.starts_with("--") => {
            Some(Strength::Password)
        }
        "pass" | "pwd" | "pw" | "creds" | "credential" | "credentials" | "auth" | "cookie"
        | "pat" | "apikey" => Some(Strength::Token),
        "key" if OF_A_CREDENTIAL.contains(&kind) => Some(Strength::Token),
        "key" | "token" if joined.is_some_and(|kind| IDENTIFYING.contains(&kind)) => None,
        "key" if kind == "session" => None,
        "key" if joined.is_some() && is_variable => Some(Strength::Token),
        "key" if joined.is_some() || label.starts_with("--") || ahead.ends_with(['?', '&']) => {
            Some(Strength::Weak)
        }
        _ => ends_with(&["token", "apikey", "secretkey", "accesskey"]).then_some(Strength::Token),
    }
}

/// The value that starts at `start`, without Markdown's marks or quotes, and whether it was quoted.
fn value_after(text: &str, start: usize, is_in_query: bool) -> (Range<usize>, bool) {
    const LONGEST: usize = 4_096;
    let line = &text[start..text.floor_char_boundary(start + LONGEST)];
    let line = line.split(['\n', '\r']).next().unwrap_or_default();
    let mut rest = line;
    for bold in ["**", "__", "* ", "**"] {
        rest = rest
            .strip_prefix(bold)
            .unwrap_or(rest)
            .trim_start_matches([' ', '\t']);
    }
    for quote in ["\\\"", "\"", "'", "`"] {
        if let Some(inside) = rest.strip_prefix(quote) {
            if let Some(length) = closing(inside, quote) {
                let from = start + line.len() - inside.len();
                return (from..from + length, true);
            }
            rest = inside.trim_start();
        }
    }
    let ends_value = |(at, letter): &(usize, char)| match letter {
        '"' | '`' => !rest[at + 1..].starts_with(char::is_alphanumeric),
        '&' => is_in_query,
        _ => letter.is_whitespace(),
    };
    let end = rest.char_indices().find(ends_value);
    let word = end.map_or(rest, |(at, _)| &rest[..at]);
    // In JSON, a line break is these two characters.
    let word = word.split("\\n").next().unwrap_or_default();
    let word = if is_not_variable(word) {
        word.trim_end_matches(['.', ',', ';', ')', ']', '}', '\'', '\\'])
            .trim_end_matches("**")
    } else {
        word
    };
    let from = start + line.len() - rest.len();
    (from..from + word.len(), false)
}

/// Where a quoted value ends. An escaped quote does not end it.
fn closing(inside: &str, quote: &str) -> Option<usize> {
    let mut quotes = inside.match_indices(quote).map(|(at, _)| at);
    quotes.find(|at| !inside[..*at].ends_with('\\'))
}

impl Labelled<'_> {
    fn is_credential(&self) -> bool {
        let value = self.value;
        if self.is_talk() {
            return false;
        }
        let is_assigned =
            self.is_quoted || self.separator.contains('=') || self.separator.trim().is_empty();
        let is_more_than_words = is_not_words(value)
            || value
                .contains(|letter: char| !letter.is_alphabetic() && !" -/_'.,".contains(letter));
        match self.strength {
            Strength::Password if self.separator.contains(" is") => {
                value.len() >= 6 && is_more_than_words
            }
            Strength::Password => {
                value.len() >= 4 && (is_more_than_words || is_assigned || !self.sentence_goes_on)
            }
            Strength::Token => {
                let is_number = value.len() < 12 && value.parse::<f64>().is_ok();
                let is_long_phrase =
                    value.len() >= 14 && !self.sentence_goes_on && !self.separator.contains(" is");
                value.len() >= 8
                    && !is_number
                    && !value.contains(' ')
                    && !is_date(value)
                    && !is_test_name(value)
                    && (is_more_than_words || is_long_phrase)
            }
            Strength::Weak => value.len() >= 16 && !value.contains(' ') && looks_random(value),
        }
    }

    /// The value names, describes or computes a credential, and is not one.
    fn is_talk(&self) -> bool {
        static POINTER: LazyLock<Regex> = LazyLock::new(|| {
            compile(
                r"^(?:(?:self|os|env|process|config|settings|args)\.|~?/[\w.-]+/|\$[{(]|\{\{|<[a-z]+$)",
            )
        });
        static CODE: LazyLock<Regex> =
            LazyLock::new(|| compile(r"^(?:[a-z_][\w.]*[(\[]|--?[a-z]|[{\[(=])"));
        let value = self.value;
        let is_variable_name =
            value.contains('_') && value == value.to_uppercase() && is_secret_name(value);
        let mut words = value
            .split([' ', '/', '-', '_', '.', ',', '!'])
            .filter(|word| !word.is_empty());
        let is_all_talk =
            words.all(|word| TALK.split(' ').any(|talk| talk.eq_ignore_ascii_case(word)));
        let is_code = CODE.is_match(value) && !self.is_variable && !looks_random(value);
        is_all_talk
            || is_variable_name
            || is_code
            || !is_not_variable(value)
            || POINTER.is_match(value)
    }
}

/// Test runners print `PASS: test_login`.
fn is_test_name(text: &str) -> bool {
    let rest = text.strip_prefix("test_").or(text.strip_prefix("Test"));
    rest.is_some_and(|rest| !looks_random(rest))
}

fn is_date(text: &str) -> bool {
    static DATE: LazyLock<Regex> =
        LazyLock::new(|| compile(r"^\d{4}-\d\d-\d\d(?:[T ][\d:.+Z-]+)?$"));
    DATE.is_match(text)
}
