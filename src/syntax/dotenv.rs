//! `.env` files as python-dotenv reads them: a line that does not parse is skipped alone.

use crate::text::secret::Secret;

#[derive(Clone, Debug, Default)]
pub struct Env {
    /// In file order, each name once, with its last value.
    pub entries: Vec<(String, Secret)>,
}

impl Env {
    pub fn parse(bytes: &[u8]) -> Self {
        // Hermes falls back to Latin-1.
        let text = crate::syntax::from_editor(bytes)
            .unwrap_or_else(|_| bytes.iter().map(|byte| char::from(*byte)).collect());
        let text = text.replace("\r\n", "\n").replace('\r', "\n");
        let mut env = Self::default();
        let mut rest = text.trim_start();
        let mut positions = std::collections::HashMap::<String, usize>::new();
        // References can multiply a file's size; past this much they are left as written.
        let mut room: usize = 16 << 20;
        while !rest.is_empty() {
            // A bare name unsets a variable. One that was never set may be a pasted secret, so it is not listed.
            let read = assignment(&mut rest)
                .filter(|(name, value)| value.is_some() || positions.contains_key(name));
            if let Some((name, value)) = read {
                let mut value = value.unwrap_or_default();
                if room > 0 {
                    let earlier = |name: &str| Some(env.entries[*positions.get(name)?].1.expose());
                    value = expand(&value, earlier, true);
                }
                room = room.saturating_sub(value.len());
                let value = Secret::new(value);
                let at = *positions.entry(name.clone()).or_insert(env.entries.len());
                match env.entries.get_mut(at) {
                    Some(entry) => entry.1 = value,
                    None => env.entries.push((name, value)),
                }
            }
            rest = rest
                .split_once('\n')
                .map_or("", |(_, next)| next)
                .trim_start();
        }
        env
    }

    pub fn exposed(&self) -> impl Iterator<Item = (&String, &str)> {
        self.entries.iter().map(|(name, it)| (name, it.expose()))
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        let (_, value) = self.exposed().find(|(key, _)| *key == name)?;
        (!value.is_empty()).then_some(value)
    }

    /// Fills in `${NAME}` as Hermes does in its config, leaving unknown names as they are.
    pub fn expand(&self, text: &str) -> String {
        expand(text, |name| self.get(name), false)
    }
}

/// A line that reads back as exactly this value.
pub fn line(name: &str, value: &str) -> String {
    format!(
        "{name}=\"{}\"\n",
        value
            .replace('\\', "\\\\")
            .replace('"', "\\\"")
            .replace('\n', "\\n")
            .replace('\r', "\\r")
    )
}

fn blank(text: &str) -> &str {
    text.trim_start_matches(|letter: char| letter.is_whitespace() && letter != '\n')
}

/// Reads one assignment, leaving `rest` somewhere on its last line.
fn assignment(rest: &mut &str) -> Option<(String, Option<String>)> {
    let mut text = rest
        .strip_prefix("export")
        .filter(|after| blank(after).len() < after.len())
        .map_or(*rest, blank);
    let name;
    (name, text) = match text.strip_prefix('\'') {
        Some(quoted) => quoted.split_once('\'')?,
        None => text.split_at(
            text.find(|letter: char| letter.is_whitespace() || "=#".contains(letter))
                .unwrap_or(text.len()),
        ),
    };
    *rest = text;
    if blank(text).is_empty() || blank(text).starts_with(['#', '\n']) {
        return Some((name.into(), None));
    }
    if name.is_empty() {
        return None;
    }
    text = blank(blank(text).strip_prefix('=')?);
    let Some(quote) = text
        .chars()
        .next()
        .filter(|letter| matches!(letter, '"' | '\''))
    else {
        let line = text.split('\n').next().unwrap_or_default();
        let comment = line
            .match_indices('#')
            .find(|(at, _)| line[..*at].ends_with(char::is_whitespace));
        let end = comment.map_or(line.len(), |(at, _)| at);
        return Some((name.into(), Some(line[..end].trim_end().into())));
    };
    let body = &text[1..];
    let mut quotes = body.match_indices(quote).map(|(at, _)| at);
    let end = quotes
        .clone()
        .find(|at| !body[..*at].ends_with('\\'))
        .or_else(|| quotes.next_back())?;
    *rest = blank(&body[end + 1..]);
    (rest.is_empty() || rest.starts_with(['#', '\n']))
        .then(|| (name.into(), Some(unescape(&body[..end], quote))))
}

fn unescape(text: &str, quote: char) -> String {
    let mut value = String::new();
    let mut letters = text.chars().peekable();
    while let Some(letter) = letters.next() {
        if letter == '\\'
            && let Some(meant) = letters.peek().and_then(|next| escaped(*next, quote))
        {
            letters.next();
            value.push(meant);
        } else {
            value.push(letter);
        }
    }
    value
}

/// What a backslash and this letter stand for between such quotes.
fn escaped(letter: char, quote: char) -> Option<char> {
    match (letter, quote) {
        ('\\' | '\'', _) | ('"', '"') => Some(letter),
        (_, '"') => Some(b"\x07\x08\x0c\n\r\t\x0b"["abfnrtv".find(letter)?].into()),
        _ => None,
    }
}

fn expand<'a>(text: &str, lookup: impl Fn(&str) -> Option<&'a str>, blank_unknown: bool) -> String {
    /// Each line could double the one before it.
    const LONGEST: usize = 64 << 10;
    let mut expanded = String::new();
    let mut rest = text;
    while expanded.len() < LONGEST
        && let Some((before, open)) = rest.split_once("${")
        && let Some((inside, after)) = open.split_once('}')
    {
        let (name, default) = inside.split_once(":-").unwrap_or((inside, ""));
        expanded += before;
        match lookup(name) {
            Some(value) => expanded += value,
            None if blank_unknown => expanded += default,
            None => expanded += &format!("${{{inside}}}"),
        }
        rest = after;
    }
    expanded + rest
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn values_read_as_python_dotenv_reads_them() {
        let env = Env::parse(
            "\u{feff}export A=ab$cd\r\nB = two words # note\n# C=no\nD=\"x\\ny\" # \
             c\nE='a\nb'\nF=\"open\" junk\nG=${A}#1\nB=last\nH\n"
                .as_bytes(),
        );
        let entries: Vec<_> = env
            .entries
            .iter()
            .map(|(name, value)| (name.as_str(), value.expose()))
            .collect();
        assert_eq!(
            entries,
            [
                ("A", "ab$cd"),
                ("B", "last"),
                ("D", "x\ny"),
                ("E", "a\nb"),
                ("G", "ab$cd#1")
            ]
        );
    }
}
