//! Credentials that have a shape of their own: keys with a provider's prefix, passwords in URLs and commands,
//! and private keys.

use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// Tells a credential from a name that happens to fit the same pattern.
type Check = fn(&str) -> bool;

const PRIVATE_KEY_HEADER: &str = r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----";

/// Where a pattern has a group, that is the part to hide.
const SHAPES: [(&str, Check); 14] = [
    (
        r"\b(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|gsk_|AIza|ya29\.|gAAAA|GR1348941|do[op]_v1_|[rs]k_(?:live|test)_|tvly-|pplx-|nvapi-)[\w=-]{10,}",
        |_| true,
    ),
    (r"\b(?:sk|xai|csk|hsk|pk-lf)-[\w-]{16,}", is_not_words),
    (
        r"\b(?:[prs]k_|[pr]k-|fal_|fc-|bb_live_|hf_|r8_|npm_|pypi-|am_|exa_|syt_|retaindb_|mem0_|brv_|ntn_|fw[_-]|fpk_|gl[a-z]{2,5}-|tgp_v1_|whsec_)[\w-]{10,}",
        looks_random,
    ),
    (r"\bSG\.[\w-]{10,}(?:\.[\w-]+)?", is_not_words),
    (r"\b(?:AKIA|ASIA)[A-Z0-9]{16}|\bEAA[A-Za-z0-9]{40,}", |_| {
        true
    }),
    // The bot tokens of Telegram and Discord.
    (r"\d{8,12}:[\w-]{30,}", |_| true),
    (r"\b[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}", looks_random),
    (r"\b[0-9a-f]{32}(?:\.[A-Za-z0-9]{16}\b)", |_| true),
    (r"\beyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+", |_| true),
    (
        r#"://(?:[\w.%+@-]*:((?u:[^\s/"\\])+)|([\w.%+-]{12,}))@"#,
        is_not_variable,
    ),
    (
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks)/([\w/-]{12,})",
        |_| true,
    ),
    (r"\b(?:Bearer|bearer) +([\w.~+/=-]{12,})", is_not_words),
    (
        r#"[Aa]uthorization[\\"'*`: =]{1,8}(?:Basic|basic|Bearer|bearer|Token|token|Bot|ApiKey) +([\w.~+/=-]{6,})"#,
        is_not_words,
    ),
    (
        r#"\s(?:-u|--user|--proxy-user)[ =]?\\?["']?[A-Za-z][\w.@-]*:((?u:[^\s"'\\]){3,})"#,
        is_not_variable,
    ),
];

pub fn patterns() -> impl Iterator<Item = &'static str> {
    SHAPES
        .iter()
        .map(|(pattern, _)| *pattern)
        .chain([PRIVATE_KEY_HEADER])
}

pub fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the credential patterns are constants")
}

pub fn ranges(text: &str) -> Vec<Range<usize>> {
    static ANY: LazyLock<Regex> =
        LazyLock::new(|| compile(&patterns().collect::<Vec<_>>().join("|")));
    static EACH: LazyLock<[Regex; SHAPES.len()]> =
        LazyLock::new(|| SHAPES.map(|(pattern, _)| compile(pattern)));
    if !ANY.is_match(text) {
        return Vec::new();
    }
    let mut ranges = private_keys(text);
    for (pattern, (_, is_credential)) in EACH.iter().zip(SHAPES) {
        for found in pattern.captures_iter(text) {
            let part = found
                .iter()
                .skip(1)
                .flatten()
                .next()
                .unwrap_or(found.get_match());
            if is_credential(part.as_str()) {
                ranges.push(part.range());
            }
        }
    }
    ranges
}

/// A key's lines may each have a line number or a quoting mark in front, so it is followed by its long runs.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    const LONGEST_GAP: usize = 16;
    const LONGEST_KEY: usize = 16 << 10;
    static HEADER: LazyLock<Regex> = LazyLock::new(|| compile(PRIVATE_KEY_HEADER));
    static MATERIAL: LazyLock<Regex> = LazyLock::new(|| compile(r"[A-Za-z0-9+/=]{16,}"));
    let mut ranges = Vec::new();
    for header in HEADER.find_iter(text) {
        let body = &text[header.end()..text.floor_char_boundary(header.end() + LONGEST_KEY)];
        let end = match body.split_once("-----END") {
            Some((lines, _))
                if MATERIAL
                    .find_iter(lines)
                    .any(|run| looks_random(run.as_str())) =>
            {
                lines.len() + "-----END".len()
            }
            _ => {
                let mut end = 0;
                for run in MATERIAL.find_iter(body) {
                    if run.start() - end > LONGEST_GAP {
                        break;
                    }
                    end = run.end();
                }
                end
            }
        };
        if end > 0 {
            ranges.push(header.start()..header.end() + end);
        }
    }
    ranges
}

fn runs(text: &str) -> impl Iterator<Item = &str> {
    text.split(|letter: char| !letter.is_ascii_alphanumeric())
}

/// It has a stretch that no word, number or date would give.
pub fn looks_random(text: &str) -> bool {
    runs(text).any(|run| {
        let has = |kind: fn(&u8) -> bool| run.as_bytes().iter().any(kind);
        let inner_capitals = run.bytes().skip(1).filter(u8::is_ascii_uppercase).count();
        run.len() >= 20
            || run.len() >= 10
                && (has(u8::is_ascii_digit) && has(u8::is_ascii_alphabetic)
                    || has(u8::is_ascii_lowercase) && inner_capitals >= 3)
    })
}

/// It is more than ordinary words joined by punctuation.
pub fn is_not_words(text: &str) -> bool {
    const LONGEST_WORD: usize = 15;
    runs(text).any(|run| {
        run.len() > LONGEST_WORD
            || run.bytes().any(|byte| byte.is_ascii_digit())
            || run.bytes().skip(1).any(|byte| byte.is_ascii_uppercase())
    })
}

/// It is not `$NAME`, `${NAME}`, `<name>`, `{name}` or a row of stars, which only stand for a credential.
pub fn is_not_variable(text: &str) -> bool {
    let is_name = |name: &str| {
        name.bytes()
            .all(|byte| byte.is_ascii_uppercase() || byte == b'_')
    };
    let is_wrapped = [("${", '}'), ("$(", ')'), ("{", '}'), ("<", '>'), ("[", ']')]
        .iter()
        .any(|(open, close)| text.starts_with(open) && text.ends_with(*close));
    !is_wrapped
        && !text.strip_prefix('$').is_some_and(is_name)
        && !text.chars().all(|letter| "*•.…".contains(letter))
}
