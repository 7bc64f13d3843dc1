//! Credentials that have a shape of their own: keys with a provider's prefix, passwords in URLs and commands,
//! and private keys.

use regex::Regex;
use std::ops::Range;
use std::sync::LazyLock;

/// Tells a credential from a name that happens to fit the same pattern.
type Check = fn(&str) -> bool;

const PRIVATE_KEY_HEADER: &str = r"-----BEGIN [A-Z ]*PRIVATE KEY(?: BLOCK)?-----";

/// What a key can follow. In stored text, the end of a word is often an escape or a colour code.
const KEY_START: &str = r"(?:\b|_|\\[nrt]|%[0-9A-F]{2}|\[[\d;]*m)";

/// Keys that are hidden whole.
const KEYS: [(&str, Check); 8] = [
    (
        r"(?:gh[pousr]_|github_pat_|glpat-|xox[a-z]-|xapp-|gsk_|AIza|GOCSPX-|ya29\.|gAAAA|GR1348941|do[op]_v1_|[rs]k_(?:live|test)_|tvly-|pplx-|nvapi-)[\w=-]{10,}(?:\.[\w=-]{2,})*",
        |_| true,
    ),
    (
        r"(?:sk|xai|csk|hsk|pk-lf)-(?:[\w-]{8,}(?:\.[\w-]{8,})+|[\w-]{16,})",
        is_not_words,
    ),
    (
        r"(?:[prs]k_|[pr]k-|fal_|fc-|bb_live_|hf_|r8_|npm_|pypi-|am_|exa_|syt_|retaindb_|mem0_|brv_|ntn_|fw[_-]|fpk_|gl[a-z]{2,5}-|tgp_v1_|whsec_|lin_api_|1//0)[\w-]{10,}(?:\.[\w-]{8,})*",
        looks_random,
    ),
    (r"SG\.[\w-]{10,}(?:\.[\w-]+)?", is_not_words),
    (
        r"(?:AKIA|ASIA)[A-Z0-9]{16}|EAA[A-Za-z0-9]{40,}|ABSK[A-Za-z0-9+/=]{40,}",
        |_| true,
    ),
    // A Discord bot's token.
    (r"[MNO][\w-]{22,27}\.[\w-]{6}\.[\w-]{27,}", looks_random),
    (r"[0-9a-f]{32}\.[A-Za-z0-9]{16}\b", |_| true),
    (r"eyJ[\w-]{8,}\.[\w-]{8,}\.[\w-]+", |_| true),
];

/// Places in URLs, headers, commands and documents. The group is the part to hide.
const PLACES: [(&str, Check); 16] = [
    // A Telegram bot's token, which its URLs join to the word `bot`.
    (r"(\d{8,12}:[\w-]{30,})", |_| true),
    (
        r#"://(?:[\w.%+@-]*:((?u:[^\s/"\\])+)|([\w.%+-]{12,}))@"#,
        is_not_variable,
    ),
    // Hermes names a job after the start of its prompt, which can end before the `@`.
    // Its start rules out a port, so that an ordinary URL does not make us compile every shape.
    (
        r#"://[\w.%+-]*:((?:\d*[A-Za-z]|\d{10}|(?u:[^\s/"\\@0-9A-Za-z]))(?u:[^\s/"\\@])*)"#,
        is_not_port,
    ),
    (
        r"(?:hooks\.slack\.com/services|discord(?:app)?\.com/api/webhooks|/bot/v2/hook)/([\w/-]{12,})",
        |_| true,
    ),
    (r"[?&-](?:[Ss]ignature|sig)=([\w%+/=-]{20,})", looks_random),
    (r"[Bb]earer +([\w.~+/=-]{12,})", is_token),
    (
        r#"[Aa]uthorization[\\"'*`: =]{1,8}(?:Basic|basic|Bearer|bearer|Token|token|Bot|ApiKey) +([\w.~+/=-]{6,})"#,
        is_token,
    ),
    (
        r#"[Aa]uthorization\\?"?: \\?"?([\w.~+/=-]{20,})"#,
        looks_random,
    ),
    (r"[Cc]ookie: +([\w.-]+=[\w.~%+/=:; -]{8,})", is_not_words),
    // Other programs take `-u user:group`, so a plain word counts only after `curl`.
    (
        r#"\bcurl(?: [ -~]*?)? (?:-[A-Za-z]*u|--user|--proxy-user)[ =]?\\?["']?[\w.@-]*:((?u:[^\s"'\\]){3,})"#,
        is_not_variable,
    ),
    (
        r#"\s(?:-u|--user|--proxy-user)[ =]?\\?["']?[A-Za-z][\w.@-]*:((?u:[^\s"'\\]){3,})"#,
        is_token,
    ),
    (
        r#"(?:\b(?:mysql|mariadb)[a-z]*(?: [ -~]*?)? -p|sshpass -p ?)\\?["']?([[!-~]--["'\\]]{4,})"#,
        is_not_variable,
    ),
    // `.netrc`, XML, a Markdown table, and a value on a line of its own.
    (r"login [!-~]+ password ([!-~]{4,})", is_token),
    (
        r"<(?i:password|secret|token|api_?key)>([[!-~]--[<]]{4,})</",
        is_not_variable,
    ),
    (
        r"(?i:password|secret|token|api key)\** +\| +`?([[!-~]--[|`]]{10,})`? +\|",
        looks_random,
    ),
    (
        r"(?i:password|secret|token|api key):\** *\r?\n\s*([[!-~]--[:]]{10,})(?mR:$)",
        looks_random,
    ),
];

fn shapes() -> impl Iterator<Item = (String, Check)> {
    let keys = KEYS.map(|(key, check)| (format!("{KEY_START}({key})"), check));
    let places = PLACES.map(|(place, check)| (place.to_owned(), check));
    keys.into_iter().chain(places)
}

/// One pattern that finds whatever any shape would, and a little more.
pub fn any() -> String {
    /// Counting these would give the automaton a new state for each letter of every id and number.
    const UNCOUNTED: [(&str, &str); 3] = [
        (r"[0-9a-f]{32}", r"[0-9a-f]+"),
        (r"\d{8,12}", r"\d+"),
        (r"[MNO][\w-]{22,27}", r"[MNO][\w-]+"),
    ];
    let keys = KEYS.map(|(key, _)| key).join("|");
    let places = PLACES.map(|(place, _)| place).join("|");
    let exact = format!("{KEY_START}(?:{keys})|{places}|{PRIVATE_KEY_HEADER}");
    UNCOUNTED.iter().fold(exact, |pattern, (counted, loose)| {
        pattern.replace(counted, loose)
    })
}

pub fn compile(pattern: &str) -> Regex {
    Regex::new(&format!("(?-u){pattern}")).expect("the credential patterns are constants")
}

pub fn ranges(text: &str) -> Vec<Range<usize>> {
    static ANY: LazyLock<Regex> = LazyLock::new(|| compile(&any()));
    static EACH: LazyLock<Vec<(Regex, Check)>> = LazyLock::new(|| {
        shapes()
            .map(|(pattern, check)| (compile(&pattern), check))
            .collect()
    });
    if !ANY.is_match(text) {
        return Vec::new();
    }
    let mut ranges = private_keys(text);
    for (pattern, is_credential) in EACH.iter() {
        let parts = pattern
            .captures_iter(text)
            .filter_map(|found| found.iter().skip(1).flatten().next());
        ranges.extend(
            parts
                .filter(|part| is_credential(part.as_str()))
                .map(|part| part.range()),
        );
    }
    ranges
}

/// A key's lines may each have a file's name, a number or a quoting mark in front, so it is followed by its long runs.
fn private_keys(text: &str) -> Vec<Range<usize>> {
    const LONGEST_GAP: usize = 80;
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
                for run in MATERIAL
                    .find_iter(body)
                    .filter(|run| looks_random(run.as_str()))
                {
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

pub fn runs(text: &str) -> impl Iterator<Item = &str> {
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

/// It is neither words nor the name of a variable.
fn is_token(text: &str) -> bool {
    is_not_words(text) && is_not_variable(text) && !(text.contains('_') && is_name(text))
}

/// It follows the colon in a URL, and is no port, version or tag.
fn is_not_port(text: &str) -> bool {
    let starts_with_number = runs(text)
        .next()
        .is_some_and(|run| run.parse::<u32>().is_ok());
    !starts_with_number
        && runs(text).any(|run| run.len() >= 6)
        && is_token(text)
        && !text.starts_with(['$', '{', '<'])
}

/// `NAME`, or `two_words`: a password can start with `$`, but hardly goes on like these.
fn is_name(text: &str) -> bool {
    let is_all = |case: fn(&u8) -> bool| text.bytes().all(|byte| case(&byte) || byte == b'_');
    is_all(u8::is_ascii_uppercase) || text.contains('_') && is_all(u8::is_ascii_lowercase)
}

/// It is not `$NAME`, `${NAME}`, `<name>`, `{name}` or a row of stars, which only stand for a credential.
pub fn is_not_variable(text: &str) -> bool {
    let is_wrapped = [("${", '}'), ("$(", ')'), ("{", '}'), ("<", '>'), ("[", ']')]
        .iter()
        .any(|(open, close)| text.starts_with(open) && text.ends_with(*close));
    !is_wrapped
        && !text.strip_prefix('$').is_some_and(is_name)
        && !text.chars().all(|letter| "*•.…".contains(letter))
}
