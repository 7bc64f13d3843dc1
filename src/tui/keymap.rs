//! The one table of keys. It drives dispatch, the footer, the help screen and `docs/keys.md`.

use crate::text::suggestion;
use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};
use std::collections::BTreeMap;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Action {
    Down,
    Up,
    First,
    Last,
    PageDown,
    PageUp,
    Pane,
    Open,
    Back,
    Tab(usize),
    Filter,
    Palette,
    Problems,
    Search,
    NextHit,
    PreviousHit,
    Fold,
    Reveal,
    Help,
    Quit,
    Job,
    Fire,
    Session,
    Output,
    Notepad,
    Binding,
    Obligations,
    Findings,
    Trash,
    Raw,
    Copy,
    CopyField,
    Mark,
    Pause,
    Trigger,
    Edit,
    Add,
    Delete,
    Unstage,
    Resolve,
    Apply,
}

/// An action, its name in the config file, its default keys, and what it does.
type Binding = (Action, &'static str, &'static str, &'static str);

pub const GROUPS: [(&str, &[Binding]); 5] = [
    (
        "Move",
        &[
            (Action::Down, "down", "j down", "move down"),
            (Action::Up, "up", "k up", "move up"),
            (Action::First, "first", "g home", "go to the top"),
            (Action::Last, "last", "G end", "go to the end"),
            (Action::PageDown, "page-down", "pgdn ctrl-f", "a page down"),
            (Action::PageUp, "page-up", "pgup ctrl-b", "a page up"),
            (Action::Pane, "pane", "tab", "list or detail"),
            (Action::Open, "open", "enter", "drill in"),
            (Action::Back, "back", "esc", "go back"),
            (Action::Help, "help", "?", "this help"),
            (Action::Quit, "quit", "q ctrl-c", "quit"),
        ],
    ),
    (
        "Change (staged, then applied)",
        &[
            (Action::Mark, "mark", "space", "mark; in Plan, leave out"),
            (Action::Pause, "pause", "p", "pause or resume"),
            (Action::Trigger, "trigger", "t", "fire at the next tick"),
            (Action::Edit, "edit", "e", "edit a job or a note"),
            (Action::Add, "add", "a", "add a job or a note"),
            (Action::Delete, "delete", "ctrl-d", "delete"),
            (Action::Unstage, "unstage", "u", "unstage; in History, undo"),
            (Action::Resolve, "resolve", "r", "resolve, adopt, restore"),
            (Action::Apply, "apply", "A", "review and apply"),
        ],
    ),
    (
        "Follow",
        &[
            (Action::Job, "job", "J", "the job"),
            (Action::Fire, "fire", "f", "the fire or fires"),
            (Action::Session, "session", "s", "the session"),
            (Action::Output, "output", "o", "the output"),
            (Action::Notepad, "notepad", "n", "the notepad"),
            (Action::Binding, "binding", "b", "the chat's bindings"),
            (Action::Obligations, "obligation", "O", "the obligations"),
            (Action::Raw, "raw", "y", "the raw record, redacted"),
            (Action::Copy, "copy", "c", "copy the id"),
            (Action::CopyField, "copy-field", "C", "choose what to copy"),
        ],
    ),
    (
        "Find",
        &[
            (Action::Filter, "filter", "/", "filter, or search the text"),
            (Action::Palette, "palette", ":", "views, profile NAME"),
            (Action::Problems, "problems", "!", "problems only"),
            (Action::Search, "search", "S", "search all messages"),
            (Action::NextHit, "next-hit", "]", "next match"),
            (Action::PreviousHit, "previous-hit", "[", "previous match"),
            (Action::Fold, "fold", "z", "unfold long results"),
            (Action::Reveal, "reveal", "R", "reveal masked text"),
        ],
    ),
    (
        "Screens",
        &[
            (Action::Tab(0), "jobs", "1", "Jobs"),
            (Action::Tab(1), "fires", "2", "Fires"),
            (Action::Tab(2), "agenda", "3", "Agenda"),
            (Action::Tab(3), "bindings", "4", "Bindings"),
            (Action::Tab(4), "obligations", "5", "Obligations"),
            (Action::Tab(5), "profiles", "6", "Profiles"),
            (Action::Tab(6), "plan", "7", "Plan"),
            (Action::Tab(7), "history", "8", "History"),
            (Action::Findings, "findings", "F", "all findings"),
            (Action::Trash, "trash", "T", "Trash"),
        ],
    ),
];

const NAMED: [(&str, KeyCode); 14] = [
    ("enter", KeyCode::Enter),
    ("esc", KeyCode::Esc),
    ("tab", KeyCode::Tab),
    ("space", KeyCode::Char(' ')),
    ("up", KeyCode::Up),
    ("down", KeyCode::Down),
    ("left", KeyCode::Left),
    ("right", KeyCode::Right),
    ("home", KeyCode::Home),
    ("end", KeyCode::End),
    ("pgup", KeyCode::PageUp),
    ("pgdn", KeyCode::PageDown),
    ("backspace", KeyCode::Backspace),
    ("delete", KeyCode::Delete),
];

/// Reads `x`, `enter`, `f5`, `ctrl-d` or `alt-x`.
pub fn key(name: &str) -> Option<KeyEvent> {
    let prefixes = [("ctrl-", KeyModifiers::CONTROL), ("alt-", KeyModifiers::ALT), ("", KeyModifiers::NONE)];
    let (rest, modifiers) =
        prefixes.into_iter().find_map(|(prefix, modifiers)| Some((name.strip_prefix(prefix)?, modifiers)))?;
    let named = NAMED.iter().find(|(known, _)| known.eq_ignore_ascii_case(rest)).map(|(_, code)| *code);
    let function =
        || rest.strip_prefix(['f', 'F'])?.parse().ok().filter(|number| (1..=12).contains(number)).map(KeyCode::F);
    Some(KeyEvent::new(named.or_else(|| rest.parse().ok().map(KeyCode::Char)).or_else(function)?, modifiers))
}

#[derive(Clone, Debug)]
pub struct Keymap(Vec<(KeyEvent, String, Action)>);

impl Keymap {
    /// The defaults, with the keys of some actions replaced.
    pub fn new(chosen: &BTreeMap<String, String>) -> Result<Self, String> {
        let all = || GROUPS.iter().flat_map(|(_, bindings)| *bindings);
        if let Some(unknown) = chosen.keys().find(|name| all().all(|binding| binding.1 != *name)) {
            return Err(format!(
                "keys.{unknown}: there is no such action{}",
                suggestion(unknown, all().map(|binding| binding.1))
            ));
        }
        let mut keys: Vec<(KeyEvent, String, Action)> = Vec::new();
        for (action, name, defaults, _) in all() {
            for spelling in chosen.get(*name).map_or(*defaults, String::as_str).split_whitespace() {
                let event = key(spelling)
                    .ok_or_else(|| format!("keys.{name}: \"{spelling}\" is not a key; write x, enter, f5 or ctrl-x"))?;
                if let Some(other) = keys
                    .iter()
                    .find(|(taken, ..)| *taken == event)
                    .and_then(|(.., other)| all().find(|binding| binding.0 == *other))
                {
                    return Err(format!(
                        "keys: \"{spelling}\" would be both {} and {name}; give one of them another key",
                        other.1
                    ));
                }
                keys.push((event, spelling.into(), *action));
            }
        }
        Ok(Self(keys))
    }

    pub fn action(&self, pressed: KeyEvent) -> Option<Action> {
        let same =
            |key: &KeyEvent| key.code == pressed.code && key.modifiers == pressed.modifiers - KeyModifiers::SHIFT;
        self.0.iter().find(|(key, ..)| same(key)).map(|(.., action)| *action)
    }

    pub fn spellings(&self, action: Action) -> impl Iterator<Item = &str> {
        self.0.iter().filter(move |(.., own)| *own == action).map(|(_, spelling, _)| spelling.as_str())
    }

    /// The action's first key, as the footer shows it.
    pub fn label(&self, action: Action) -> String {
        self.spellings(action).next().unwrap_or_default().replace("ctrl-", "^")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_key_replaces_the_default_and_a_clash_is_refused() {
        let with = |name: &str, keys: &str| Keymap::new(&[(name.to_owned(), keys.to_owned())].into());
        let keymap = with("pause", "x f5").unwrap();
        assert_eq!(
            [key("x"), key("f5"), key("p")].map(|key| keymap.action(key.unwrap())),
            [Some(Action::Pause), Some(Action::Pause), None]
        );
        assert!(with("pause", "t").unwrap_err().contains("both pause and trigger"));
        assert!(with("puase", "x").unwrap_err().contains("did you mean \"pause\""));
    }

    #[test]
    fn the_key_reference_is_current() {
        let mut page = "# Keys\n\nGenerated from the key table; `UPDATE_DOCS=1 cargo test` rewrites it. \
            The footer shows the keys that work where you are. To change one, see [the interface](interface.md).\n"
            .to_owned();
        for (group, bindings) in GROUPS {
            page += &format!("\n## {group}\n\n| Keys | Does | Name in the config |\n|---|---|---|\n");
            page.extend(
                bindings
                    .iter()
                    .map(|(_, name, keys, help)| format!("| `{}` | {help} | `{name}` |\n", keys.replace(' ', "` `"))),
            );
        }
        crate::assert_doc_is_current("docs/keys.md", &page);
    }
}
