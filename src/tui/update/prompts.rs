//! Keys in the filter, the palette, the help screen and the copy menu.

use super::browse::moved;
use super::typed;
use super::*;
use crate::model::JobRef;
use crate::plan::Change;
use crate::text::advice::advice_on;
use crate::tui::Sort;
use crate::tui::actions;
use crate::tui::editors::type_at_end;
use crate::tui::palette::palette_choices;
use crate::tui::view::help;

impl Update<'_> {
    pub(super) fn prompt(&mut self, event: &Event) {
        let key = event
            .as_key_event()
            .unwrap_or(KeyEvent::from(KeyCode::Null));
        let action = self.model.config.keymap.action(key);
        let cancels = super::cancels(key);
        let arrow = if typed(key).is_none() { action } else { None };
        let mut mode = std::mem::replace(&mut self.model.mode, Mode::Browse);
        let stays = match &mut mode {
            Mode::Filter if cancels => {
                self.model.view.filter.clear();
                self.model.view.preset.clear();
                self.ask();
                false
            }
            _ if cancels => false,
            Mode::Filter if type_at_end(&mut self.model.view.filter, event) => {
                self.refilter();
                true
            }
            Mode::Filter => {
                if matches!(key.code, KeyCode::Up | KeyCode::Down) {
                    self.browse(key);
                }
                key.code != KeyCode::Enter
            }
            Mode::Palette { typed, choice } if key.code == KeyCode::Enter => {
                match palette_choices(self.model, typed).get(*choice) {
                    Some(command) => self.run_command(command),
                    None if advice_on(typed.trim()).is_some() => {
                        let topic = typed.trim();
                        self.model.say(
                            Tone::Plain,
                            format!(
                                "That is done on the command line. `steward help {topic}` says how."
                            ),
                        );
                    }
                    None => self
                        .model
                        .say(Tone::Warn, format!("There is no command \"{typed}\".")),
                }
                false
            }
            Mode::Palette { typed, choice } => {
                let last = palette_choices(self.model, typed).len().saturating_sub(1);
                let to = arrow.and_then(|action| moved(action, *choice, last, 5));
                *choice = if type_at_end(typed, event) {
                    0
                } else {
                    to.unwrap_or(*choice)
                };
                true
            }
            Mode::Help { at } => {
                let page = usize::from(self.model.size.1).saturating_sub(3);
                let last = help::last_position(self.model, page);
                let to = action.and_then(|action| moved(action, *at, last, page));
                let offered: Vec<KeyAction> = actions::available(self.model)
                    .iter()
                    .map(|offer| offer.action)
                    .collect();
                let chosen = if key.code == KeyCode::Enter {
                    offered.get(*at).copied()
                } else {
                    action.filter(|action| offered.contains(action))
                };
                if let (None, Some(chosen)) = (to, chosen) {
                    self.press(chosen);
                }
                *at = to.unwrap_or(0);
                to.is_some()
            }
            Mode::CopyField { choice } => {
                let page = self.model.view.page.as_ref();
                let fields = page.map_or(&[][..], |page| &page.copy);
                let by_number = typed(key)
                    .and_then(|digit| digit.to_digit(10)?.checked_sub(1))
                    .map(|at| at as usize);
                let chosen = by_number
                    .or((key.code == KeyCode::Enter).then_some(*choice))
                    .and_then(|at| fields.get(at));
                self.effects
                    .extend(chosen.map(|(_, value)| Effect::Copy(value.clone())));
                *choice = action
                    .and_then(|action| moved(action, *choice, fields.len().saturating_sub(1), 5))
                    .unwrap_or(*choice);
                chosen.is_none() && action != Some(KeyAction::Quit)
            }
            _ => true,
        };
        if stays {
            self.model.mode = mode;
        } else {
            self.model.moving.clear();
        }
    }

    /// Goes by the action's key, so that it waits for whatever that key would.
    fn press(&mut self, action: KeyAction) {
        if let Some(key) = self.model.config.keymap.key_of(action) {
            self.model.waiting.push_front(Event::Key(key));
        }
    }

    fn run_command(&mut self, command: &str) {
        if let Some(action) = crate::tui::palette::action_named(self.model, command) {
            return self.press(action);
        }
        match command
            .split_once(' ')
            .map_or((command, ""), |(verb, rest)| (verb, rest.trim()))
        {
            ("quit", _) => self.stop(),
            ("help", _) => self.model.mode = Mode::Help { at: 0 },
            ("search", "" | "TEXT") => self.model.mode = Mode::palette("search "),
            ("search", text) => self.search(text),
            ("sort", title) => {
                let mut columns = self.model.view.columns().iter();
                let column =
                    columns.position(|column| column.extent.title.eq_ignore_ascii_case(title));
                self.sort(column.map(|column| Sort {
                    column,
                    is_reversed: false,
                }));
            }
            ("move-to", profile) => {
                let to_profile = |job: &JobRef| Change::Move {
                    job: job.clone(),
                    to: profile.into(),
                };
                let moves = self.model.moving.iter().map(to_profile).collect();
                self.unmark();
                self.plan(Some(Staging::Add(moves)));
            }
            ("profile", name) => {
                self.model.marks = Default::default();
                self.share(|shared| shared.scope = (name != "all").then(|| name.into()));
                self.jump(self.model.first_place().clone());
            }
            (view, _) => {
                let named = Place::named().find(|(name, _)| name.eq_ignore_ascii_case(view));
                if let Some((_, place)) = named {
                    self.jump(place);
                }
            }
        }
    }
}
