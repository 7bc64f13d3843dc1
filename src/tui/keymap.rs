//! The one table of keys. It drives dispatch, the footer, the help screen and `docs/keys.md`.

use std::collections::BTreeMap;

use crossterm::event::{KeyCode, KeyEvent, KeyModifiers};

use crate::model::Error;
use crate::text::suggestion;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum KeyAction {
    Down,
    Up,
    First,
    Last,
    PageDown,
    PageUp,
    Left,
    Right,
    ZoomIn,
    ZoomOut,
    NextMiss,
    Agenda,
    Logs,
    Changes,
    Acknowledge,
    Costs,
    Compare,
    Sort,
    Reverse,
    MarkAll,
    MarkRange,
    Clone,
    Move,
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
type KeyBinding = (KeyAction, &'static str, &'static str, &'static str);

pub const GROUPS: [(&str, &[KeyBinding]); 6] = [
    (
        "Move",
        &[
            (KeyAction::Down, "down", "j down", "move down"),
            (KeyAction::Up, "up", "k up", "move up"),
            (KeyAction::First, "first", "g home", "go to the top"),
            (KeyAction::Last, "last", "G end", "go to the end"),
            (
                KeyAction::PageDown,
                "page-down",
                "pgdn ctrl-f",
                "a page down",
            ),
            (KeyAction::PageUp, "page-up", "pgup ctrl-b", "a page up"),
            (KeyAction::Pane, "pane", "tab", "list or detail"),
            (KeyAction::Open, "open", "enter", "drill in"),
            (KeyAction::Back, "back", "esc", "go back"),
            (KeyAction::Help, "help", "?", "this help"),
            (KeyAction::Quit, "quit", "q ctrl-c", "quit"),
        ],
    ),
    (
        "Change (staged, then applied)",
        &[
            (KeyAction::Mark, "mark", "space", "mark; in Plan, leave out"),
            (
                KeyAction::MarkAll,
                "mark-all",
                "* ctrl-a",
                "mark all that is shown",
            ),
            (KeyAction::MarkRange, "mark-range", "v", "mark up to here"),
            (KeyAction::Pause, "pause", "p", "pause or resume"),
            (KeyAction::Trigger, "trigger", "t", "fire at the next tick"),
            (KeyAction::Edit, "edit", "e", "edit a job, note or profile"),
            (KeyAction::Add, "add", "a", "add a job or a note"),
            (KeyAction::Clone, "clone", "D", "duplicate a job"),
            (KeyAction::Move, "move", "M", "move to another profile"),
            (KeyAction::Delete, "delete", "ctrl-d", "delete"),
            (
                KeyAction::Unstage,
                "unstage",
                "u",
                "unstage; in History, undo",
            ),
            (
                KeyAction::Resolve,
                "resolve",
                "r",
                "resolve, restore, resend",
            ),
            (
                KeyAction::Acknowledge,
                "acknowledge",
                "x",
                "acknowledge, dismiss, stop",
            ),
            (KeyAction::Apply, "apply", "A", "review and apply"),
        ],
    ),
    (
        "Follow",
        &[
            (KeyAction::Job, "job", "J", "the job"),
            (KeyAction::Fire, "fire", "f", "the fire or fires"),
            (KeyAction::Session, "session", "s", "the session"),
            (KeyAction::Output, "output", "o", "the output"),
            (
                KeyAction::Compare,
                "compare",
                "d",
                "the output against the last",
            ),
            (KeyAction::Notepad, "notepad", "n", "the notepad"),
            (KeyAction::Binding, "binding", "b", "the chat's bindings"),
            (KeyAction::Obligations, "obligation", "O", "the obligations"),
            (KeyAction::Logs, "logs", "l", "the log lines"),
            (KeyAction::Changes, "changes", "H", "the job's history"),
            (KeyAction::Raw, "raw", "y", "the raw record, redacted"),
            (KeyAction::Copy, "copy", "c", "copy the id"),
            (
                KeyAction::CopyField,
                "copy-field",
                "C",
                "choose what to copy",
            ),
        ],
    ),
    (
        "Find",
        &[
            (
                KeyAction::Filter,
                "filter",
                "/",
                "filter, or search the text",
            ),
            (KeyAction::Sort, "sort", ">", "sort by the next column"),
            (KeyAction::Reverse, "reverse", "<", "reverse the sort"),
            (
                KeyAction::Palette,
                "palette",
                ":",
                "a screen or action by name",
            ),
            (KeyAction::Problems, "problems", "!", "problems only"),
            (KeyAction::Search, "search", "S", "search messages, outputs"),
            (KeyAction::NextHit, "next-hit", "]", "next match"),
            (
                KeyAction::PreviousHit,
                "previous-hit",
                "[",
                "previous match",
            ),
            (KeyAction::Fold, "fold", "z", "unfold long results"),
            (KeyAction::Reveal, "reveal", "R", "reveal masked text"),
        ],
    ),
    (
        "Screens",
        &[
            (KeyAction::Tab(0), "jobs", "1", "Jobs"),
            (KeyAction::Tab(1), "fires", "2", "Fires"),
            (KeyAction::Tab(2), "timeline", "3", "Timeline"),
            (KeyAction::Tab(3), "bindings", "4", "Bindings"),
            (KeyAction::Tab(4), "obligations", "5", "Obligations"),
            (KeyAction::Tab(5), "profiles", "6", "Profiles"),
            (KeyAction::Tab(6), "plan", "7", "Plan"),
            (KeyAction::Tab(7), "history", "8", "History"),
            (KeyAction::Findings, "findings", "F", "all findings"),
            (KeyAction::Costs, "costs", "$", "costs"),
            (KeyAction::Trash, "trash", "T", "Trash"),
            (KeyAction::Agenda, "agenda", "N", "what fires next"),
        ],
    ),
    (
        "Timeline",
        &[
            (
                KeyAction::Left,
                "earlier",
                "left ,",
                "an earlier slot or output",
            ),
            (
                KeyAction::Right,
                "later",
                "right .",
                "a later slot or output",
            ),
            (KeyAction::ZoomIn, "zoom-in", "+ =", "a shorter time"),
            (
                KeyAction::ZoomOut,
                "zoom-out",
                "-",
                "a longer time; narrow a job",
            ),
            (
                KeyAction::NextMiss,
                "next-miss",
                "m",
                "the next missed slot",
            ),
        ],
    ),
];

/// These actions got their keys after the first release. A config file that already gave such a key to another
/// action must keep working, so there the default gives way.
const YIELDING: &[&str] = &[
    "costs",
    "compare",
    "sort",
    "reverse",
    "mark-all",
    "mark-range",
    "clone",
    "move",
    "changes",
    "acknowledge",
    "logs",
    "timeline",
    "agenda",
    "earlier",
    "later",
    "zoom-in",
    "zoom-out",
    "next-miss",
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

impl KeyAction {
    fn binding(self) -> Option<&'static KeyBinding> {
        GROUPS
            .iter()
            .flat_map(|(_, bindings)| *bindings)
            .find(|binding| binding.0 == self)
    }

    pub fn name(self) -> &'static str {
        self.binding().map_or("", |binding| binding.1)
    }

    pub fn does(self) -> &'static str {
        self.binding().map_or("", |binding| binding.3)
    }
}

pub fn is_control(key: KeyEvent, letter: char) -> bool {
    key.code == KeyCode::Char(letter) && key.modifiers.contains(KeyModifiers::CONTROL)
}

/// Reads `x`, `enter`, `f5`, `ctrl-d` or `alt-x`.
pub fn key(name: &str) -> Option<KeyEvent> {
    let prefixes = [
        ("ctrl-", KeyModifiers::CONTROL),
        ("alt-", KeyModifiers::ALT),
        ("", KeyModifiers::NONE),
    ];
    let (rest, modifiers) = prefixes
        .into_iter()
        .find_map(|(prefix, modifiers)| Some((name.strip_prefix(prefix)?, modifiers)))?;
    let named = NAMED
        .iter()
        .find(|(known, _)| known.eq_ignore_ascii_case(rest))
        .map(|(_, code)| *code);
    let function = || {
        let number = rest.strip_prefix(['f', 'F'])?.parse().ok()?;
        (1..=12).contains(&number).then_some(KeyCode::F(number))
    };
    Some(KeyEvent::new(
        named
            .or_else(|| rest.parse().ok().map(KeyCode::Char))
            .or_else(function)?,
        modifiers,
    ))
}

#[derive(Clone, Debug)]
pub struct Keymap(Vec<(KeyEvent, String, KeyAction)>);

impl Keymap {
    /// The defaults, with the keys of some actions replaced.
    pub fn new(chosen: &BTreeMap<String, String>) -> Result<Self, Error> {
        let all = || GROUPS.iter().flat_map(|(_, bindings)| *bindings);
        if let Some(unknown) = chosen
            .keys()
            .find(|name| all().all(|binding| binding.1 != *name))
        {
            return Err(Error::failed(format!(
                "keys.{unknown}: there is no such action{}",
                suggestion(unknown, all().map(|binding| binding.1))
            )));
        }
        let mut keys: Vec<(KeyEvent, String, KeyAction)> = Vec::new();
        for (action, name, defaults, _) in all() {
            let spellings = chosen.get(*name).map_or(*defaults, String::as_str);
            for spelling in spellings.split_whitespace() {
                let event = key(spelling).ok_or_else(|| {
                    Error::failed(format!(
                        "keys.{name}: \"{spelling}\" is not a key; write x, enter, f5 or ctrl-x"
                    ))
                })?;
                let mut chosen_keys = chosen.values().flat_map(|keys| keys.split_whitespace());
                let mut is_chosen = || chosen_keys.any(|own| key(own) == Some(event));
                if YIELDING.contains(name) && !chosen.contains_key(*name) && is_chosen() {
                    continue;
                }
                if let Some((.., rival)) = keys.iter().find(|(taken, ..)| *taken == event)
                    && let Some(other) = all().find(|binding| binding.0 == *rival)
                {
                    return Err(Error::failed(format!(
                        "keys: \"{spelling}\" would be both {} and {name}; give one of them \
                         another key",
                        other.1
                    )));
                }
                keys.push((event, spelling.into(), *action));
            }
        }
        Ok(Self(keys))
    }

    pub fn action(&self, pressed: KeyEvent) -> Option<KeyAction> {
        let same = |key: &KeyEvent| {
            key.code == pressed.code && key.modifiers == pressed.modifiers - KeyModifiers::SHIFT
        };
        self.0
            .iter()
            .find(|(key, ..)| same(key))
            .map(|(.., action)| *action)
    }

    pub fn spellings(&self, action: KeyAction) -> impl Iterator<Item = &str> {
        self.0
            .iter()
            .filter(move |(.., own)| *own == action)
            .map(|(_, spelling, _)| spelling.as_str())
    }

    pub fn key_of(&self, action: KeyAction) -> Option<KeyEvent> {
        self.0
            .iter()
            .find(|(.., own)| *own == action)
            .map(|(key, ..)| *key)
    }

    /// The action's first key, as the footer shows it.
    pub fn label(&self, action: KeyAction) -> String {
        self.spellings(action)
            .next()
            .unwrap_or_default()
            .replace("ctrl-", "^")
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_chosen_key_replaces_the_default_and_a_clash_is_refused() {
        let with =
            |name: &str, keys: &str| Keymap::new(&[(name.to_owned(), keys.to_owned())].into());
        let keymap = with("pause", "x f5").unwrap();
        assert_eq!(
            [key("x"), key("f5"), key("p")].map(|key| keymap.action(key.unwrap())),
            [Some(KeyAction::Pause), Some(KeyAction::Pause), None]
        );
        assert!(
            with("pause", "t")
                .unwrap_err()
                .to_string()
                .contains("both pause and trigger")
        );
        assert!(
            with("puase", "x")
                .unwrap_err()
                .to_string()
                .contains("did you mean \"pause\"")
        );
    }

    #[test]
    fn the_key_reference_is_current() {
        let mut page = "# Keys\n\nGenerated from the key table; `UPDATE_DOCS=1 cargo test` \
                        rewrites it. The footer shows the keys that work where you are. To change \
                        one, see [the interface](interface.md).\n"
            .to_owned();
        for (group, bindings) in GROUPS {
            page +=
                &format!("\n## {group}\n\n| Keys | Does | Name in the config |\n|---|---|---|\n");
            page.extend(bindings.iter().map(|(_, name, keys, help)| {
                format!("| `{}` | {help} | `{name}` |\n", keys.replace(' ', "` `"))
            }));
        }
        crate::assert_doc_is_current("docs/keys.md", &page);
    }

    #[test]
    fn a_key_that_an_earlier_config_chose_wins_over_a_later_default() {
        let keymap = Keymap::new(&BTreeMap::from([("open".into(), "l right".into())])).unwrap();
        for name in ["l", "right"] {
            assert_eq!(keymap.action(key(name).unwrap()), Some(KeyAction::Open));
        }
        assert_eq!(keymap.label(KeyAction::Right), ".");
    }
}
