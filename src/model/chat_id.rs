//! The text after `platform:` in a target. Each platform has its own forms of id, and only some have threads.

use std::sync::OnceLock;

use regex::Regex;

use super::Surface;

/// A platform, and a form of its ids. The first group is the chat, and the second the thread.
const FORMS: [(&str, &str); 17] = [
    ("telegram", r"(-?[0-9]+)(?::([0-9]+))?"),
    ("telegram", r"(@[A-Za-z0-9_]{4,32})"),
    ("discord", r"(-?[0-9]+)(?::([0-9]+))?"),
    ("slack", r"([CGD][A-Z0-9]{8,})(?::([^\s:]+))?"),
    ("matrix", r"(.+):(\$.*)"),
    ("matrix", r"([!@].*)"),
    (
        "feishu",
        r"((?:oc|ou|on|chat|open)_[-A-Za-z0-9]+)(?::([-A-Za-z0-9_]+))?",
    ),
    ("signal", r"(group:\S.*)"),
    ("signal", r"(\+[0-9]{7,15})"),
    ("sms", r"(\+[0-9]{7,15})"),
    ("photon", r"(\+[0-9]{7,15})"),
    ("whatsapp", r"(\+[0-9]{7,15}|[-A-Za-z0-9_]+@[a-z.]+)"),
    ("email", r"([^@\s]+@[^@\s]+)"),
    ("yuanbao", r"((?:group|direct):[^:]+)"),
    ("ntfy", r"(.+)"),
    ("wecom", r"(.+)"),
    ("weixin", r"((?:wxid|gh|wm|wb)_[-A-Za-z0-9_]+|\S+@chatroom)"),
];

/// Each is compiled when its platform is first met.
static PATTERNS: [OnceLock<Option<Regex>>; FORMS.len()] = [const { OnceLock::new() }; FORMS.len()];

/// The chat, if the text is an id. Anything else may be a chat's name.
pub fn parse(platform: &str, text: &str) -> Option<Surface> {
    let text = text.trim();
    let digits = text.trim_start_matches('-');
    if !digits.is_empty() && digits.bytes().all(|byte| byte.is_ascii_digit()) {
        let group = if platform == "yuanbao" { "group:" } else { "" };
        return Some(Surface::new(platform, format!("{group}{text}"), None));
    }
    let forms = FORMS.iter().zip(&PATTERNS);
    let mut own = forms.filter(|((name, _), _)| *name == platform);
    let groups = own.find_map(|((_, form), pattern)| {
        let pattern = pattern.get_or_init(|| Regex::new(&format!("^{form}$")).ok());
        pattern.as_ref()?.captures(text)
    })?;
    let thread = groups.get(2).map(|thread| thread.as_str().to_owned());
    Some(Surface::new(platform, &groups[1], thread))
}

/// Hermes hands what is no id to the platform as it is.
pub fn parse_or_keep(platform: &str, text: &str) -> Surface {
    parse(platform, text).unwrap_or_else(|| Surface::new(platform, text, None))
}

/// A direct message to a person on Slack, who is named by `U…`, `<@U…>` or `@name`.
pub fn slack_person(text: &str) -> Option<Surface> {
    let text = text.trim();
    let mentioned = text.strip_prefix("<@").and_then(|it| it.strip_suffix('>'));
    let id = mentioned
        .and_then(|it| it.split('|').next())
        .unwrap_or(text);
    let is_of_id = |letter: char| letter.is_ascii_uppercase() || letter.is_ascii_digit();
    if id.starts_with('U') && id.len() > 8 && id.chars().all(is_of_id) {
        return Some(Surface::new("slack", format!("user:{id}"), None));
    }
    let name = text.strip_prefix('@')?;
    let is_of_name = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
    let is_name = (1..=80).contains(&name.len()) && name.chars().all(is_of_name);
    is_name.then(|| Surface::new("slack", format!("user_name:{name}"), None))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_form_is_a_pattern_with_a_group_for_the_chat() {
        for (_, form) in FORMS {
            assert!(Regex::new(form).unwrap().captures_len() >= 2, "{form}");
        }
    }

    #[test]
    fn a_colon_starts_a_thread_only_where_the_platform_has_them() {
        for (platform, text, chat, thread) in [
            ("telegram", "-1:7", "-1", Some("7")),
            ("telegram", "lobby:7", "lobby:7", None),
            ("matrix", "!a:b.org", "!a:b.org", None),
            ("matrix", "!a:b.org:$e", "!a:b.org", Some("$e")),
            ("signal", "group:abc", "group:abc", None),
        ] {
            let expected = Surface::new(platform, chat, thread.map(Into::into));
            assert_eq!(parse_or_keep(platform, text), expected);
        }
    }
}
