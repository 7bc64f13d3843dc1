//! Keys while browsing: moving, following links and staging.

use super::is_control;
use super::*;
use crate::plan::Step;
use crate::query::costs::Grouping;
use crate::tui::actions;
use crate::tui::model::View;
use crate::tui::models_form::ModelsForm;
use crate::tui::page::Marked;
use crate::tui::{Destination, JobForm, NoteEditor, Response, Sort};

const LONGEST_TRAIL: usize = 50;

/// Where a movement key leads among `last + 1` positions, with `page` of them on screen.
pub fn moved(action: KeyAction, at: usize, last: usize, page: usize) -> Option<usize> {
    let to = match action {
        KeyAction::Down => at + 1,
        KeyAction::Up => at.saturating_sub(1),
        KeyAction::PageDown => at + page.max(1),
        KeyAction::PageUp => at.saturating_sub(page.max(1)),
        KeyAction::First => 0,
        KeyAction::Last => last,
        _ => return None,
    };
    Some(to.min(last))
}

impl Update<'_> {
    /// A key that acts on a row or on the plan waits until that is known.
    pub(super) fn must_wait(&self, event: &Event) -> bool {
        let model = &*self.model;
        let (Mode::Browse, Event::Key(key)) = (&model.mode, event) else {
            let takes_choice = event.as_key_event().is_some_and(|key| is_control(key, 'n'));
            return match &model.mode {
                Mode::Form(form) => {
                    model.saving
                        || model.planning_trial
                        || (takes_choice || form.is_on_toolsets()) && form.known.is_none()
                }
                Mode::Note(_) | Mode::Models(_) => model.saving,
                _ => false,
            };
        };
        let planning = !model.is_fleet() && (model.tasks_running > 0 || model.door.is_none());
        match model.config.keymap.action(*key) {
            None
            | Some(
                KeyAction::Quit
                | KeyAction::Back
                | KeyAction::Tab(_)
                | KeyAction::Filter
                | KeyAction::Palette
                | KeyAction::Help
                | KeyAction::Search,
            ) => false,
            Some(
                KeyAction::Pause
                | KeyAction::Trigger
                | KeyAction::Edit
                | KeyAction::Add
                | KeyAction::Delete
                | KeyAction::Unstage
                | KeyAction::Resolve
                | KeyAction::Acknowledge
                | KeyAction::Clone
                | KeyAction::Move
                | KeyAction::Apply,
            ) => planning || !model.is_complete(),
            Some(KeyAction::MarkAll | KeyAction::MarkRange) => !model.is_complete(),
            // Moving on is safe as long as the rows are those of the present filter.
            Some(action) if moved(action, 0, 0, 0).is_some() => {
                model.view.page.is_none() || model.view.key.is_none() && !model.is_current()
            }
            Some(_) => !model.is_current() || planning && model.view.place == Place::Plan,
        }
    }

    pub(super) fn browse(&mut self, key: KeyEvent) {
        let keymap = &self.model.config.keymap;
        let Some(action) = keymap.action(key) else {
            let said = format!(
                "That key is not used; {} lists what can be done here.",
                keymap.label(KeyAction::Help)
            );
            return self.model.say(Tone::Dim, said);
        };
        let fleet = self.model.is_fleet();
        let view = &mut self.model.view;
        let searching = view.page.as_ref().is_some_and(|page| !page.hits.is_empty());
        match action {
            KeyAction::Quit => self.stop(),
            KeyAction::Help => self.model.mode = Mode::Help { at: 0 },
            KeyAction::Back => self.back(),
            KeyAction::Filter => self.model.mode = Mode::Filter,
            KeyAction::Pane => view.on_detail = !view.on_detail && !view.place.is_text(),
            KeyAction::Problems
                if !view.place.is_text() || matches!(view.place, Place::Logs(_)) =>
            {
                view.problems_only = !view.problems_only;
                self.refilter();
            }
            KeyAction::Fold => {
                view.unfolded = !view.unfolded;
                self.ask();
            }
            KeyAction::NextHit | KeyAction::PreviousHit if view.place.is_text() => {
                self.hit(action == KeyAction::NextHit)
            }
            // As in a pager, while there are hits to go through.
            KeyAction::Notepad if searching => self.hit(true),
            KeyAction::Copy | KeyAction::CopyField => self.copy(action),
            KeyAction::Tab(_)
            | KeyAction::Palette
            | KeyAction::Search
            | KeyAction::Findings
            | KeyAction::Trash
            | KeyAction::Agenda
            | KeyAction::Costs
            | KeyAction::Apply
                if fleet =>
            {
                self.model
                    .say(Tone::Dim, "That works inside a host; open one first.")
            }
            KeyAction::Tab(tab) => self.jump(Place::TABS[tab].1.clone()),
            KeyAction::Findings => self.go(Place::Findings.into()),
            KeyAction::Trash => self.go(Place::Trash.into()),
            KeyAction::Costs if !matches!(view.place, Place::Costs(_)) => {
                self.go(Place::Costs(Grouping::Chat).into())
            }
            KeyAction::Sort | KeyAction::Reverse => self.next_sort(action),
            KeyAction::Agenda => self.go(Place::Agenda.into()),
            KeyAction::Palette => self.model.mode = Mode::palette(""),
            KeyAction::Search => self.model.mode = Mode::palette("search "),
            KeyAction::Reveal => {
                self.share(|shared| shared.reveal = !shared.reveal);
                let said = if self.model.shared.reveal {
                    "Showing text that looks like a credential, on this screen."
                } else {
                    "Masked again."
                };
                self.model.say(Tone::Warn, said);
            }
            KeyAction::Apply => self.review(),

            _ if moved(action, 0, 0, 0).is_some() => self.step(action),
            _ => self.take_offer(action),
        }
    }

    fn step(&mut self, action: KeyAction) {
        let layout = Layout::of(self.model);
        let view = &mut self.model.view;
        let Some(page) = &view.page else { return };
        let Some(table) = (if view.on_detail {
            None
        } else {
            page.table.as_ref()
        }) else {
            let height = layout.text_rows();
            let end = page.text.len().saturating_sub(height);
            view.scroll = moved(action, view.scroll, end, height.saturating_sub(1)).unwrap_or(0);
            view.following = page.live && view.scroll == end;
            return;
        };
        let rows = usize::from(layout.list.height).saturating_sub(1);
        let last = table.total.saturating_sub(1);
        let to = moved(action, view.selected, last, rows).unwrap_or(0);
        if to != view.selected {
            view.selected = to;
            view.key = table.row(to).map(|row| row.key);
            view.scroll = 0;
            self.ask();
        }
    }

    fn hit(&mut self, forward: bool) {
        let height = Layout::of(self.model).text_rows();
        let view = &mut self.model.view;
        let Some(page) = &view.page else { return };
        let at_end = view.scroll + height >= page.text.len();
        let mut hits = page.hits.iter();
        let next = if forward {
            hits.find(|hit| **hit > view.scroll && !at_end)
                .or(page.hits.first())
        } else {
            hits.rfind(|hit| **hit < view.scroll).or(page.hits.last())
        };
        if let Some(hit) = next {
            view.scroll = *hit;
            view.following = false;
        }
    }

    fn copy(&mut self, action: KeyAction) {
        let page = self.model.view.page.as_ref();
        match page.and_then(|page| page.copy.first()) {
            None => self.model.say(Tone::Dim, "There is nothing to copy here."),
            Some((_, value)) if action == KeyAction::Copy => {
                self.effects.push(Effect::Copy(value.clone()))
            }
            Some(_) => self.model.mode = Mode::CopyField { choice: 0 },
        }
    }

    pub(super) fn refilter(&mut self) {
        let view = &mut self.model.view;
        view.selected = 0;
        view.key = None;
        view.top = 0;
        view.seeking = true;
        self.ask();
    }

    /// Shows a view, and returns the one that it replaces. What was revealed stays on its own screen.
    fn switch_to(&mut self, view: View) -> View {
        self.unmark_notes();
        let left = std::mem::replace(&mut self.model.view, view);
        if self.model.shared.reveal {
            self.share(|shared| shared.reveal = false)
        } else {
            self.ask()
        }
        left
    }

    pub(super) fn go(&mut self, to: Destination) {
        if to.place == self.model.view.place && to.filter == self.model.view.filter {
            return;
        }
        let revealed = self.model.shared.reveal;
        let mut left = self.switch_to(to.into());
        if revealed && let Some(page) = &mut left.page {
            page.text = Vec::new();
            page.table = None;
        }
        self.model.trail.push(left);
        if self.model.trail.len() > LONGEST_TRAIL {
            self.model.trail.remove(1);
        }
    }

    pub(super) fn jump(&mut self, place: Place) {
        self.effects.push(Effect::Search(None, None));
        self.model.trail.clear();
        self.switch_to(Destination::from(place).into());
    }

    pub(super) fn search(&mut self, text: &str) {
        self.go(Place::Search(text.into()).into());
        self.found(Found::Searching(String::new()));
        self.effects.push(Effect::Search(
            Some(text.into()),
            self.model.shared.scope.clone(),
        ));
    }

    fn back(&mut self) {
        let view = &mut self.model.view;
        if view.on_detail {
            view.on_detail = false;
        } else if view.filter != view.preset || view.problems_only {
            view.filter = view.preset.clone();
            view.problems_only = false;
            self.ask();
        } else if let Some(earlier) = self.model.trail.pop() {
            if matches!(self.switch_to(earlier).place, Place::Search(_)) {
                self.effects.push(Effect::Search(None, None));
            }
        } else {
            self.unmark();
        }
    }

    fn take_offer(&mut self, action: KeyAction) {
        let view = &self.model.view;
        let keymap = &self.model.config.keymap;
        let Some(page) = &view.page else { return };
        let Some(offer) = page.offers.iter().find(|offer| offer.action == action) else {
            let said = format!(
                "{} does nothing here: {}. {} lists what can be done.",
                keymap.label(action),
                actions::why_idle(action),
                keymap.label(KeyAction::Help)
            );
            return self.model.say(Tone::Dim, said);
        };
        let response = offer.response.clone();
        if response.writes() && self.refuse_if_read_only() {
            return;
        }
        match response {
            Response::Go(to) => self.go(to),
            Response::Look(lens, row) => {
                let view = &mut self.model.view;
                view.lens = lens;
                view.key = row.or(view.key);
                view.scroll = 0;
                self.ask();
            }
            Response::Step(place) => drop(self.switch_to(Destination::from(place).into())),
            Response::Mark(rows) => {
                let marks = Arc::make_mut(&mut self.model.marks);
                if rows.iter().all(|row| marks.contains(row)) {
                    for row in rows.iter() {
                        marks.remove(row);
                    }
                } else {
                    marks.extend(rows.iter().cloned());
                }
                self.ask();
            }
            Response::Move(jobs) => {
                self.model.moving = jobs;
                self.model.mode = Mode::palette("");
            }
            Response::Stage(changes) => {
                self.unmark();
                self.plan(Some(Staging::Add(changes)));
            }
            Response::Remedy(remedy) => self.plan(Some(Staging::Remedy(remedy))),
            Response::Acknowledge(id, is_silenced) => {
                self.plan(Some(Staging::Acknowledge(id, is_silenced)))
            }
            Response::Dismiss(obligation, is_dismissed) => {
                self.plan(Some(Staging::Dismiss(obligation, is_dismissed)))
            }
            Response::Unstage(ids) => {
                self.model.left_out.retain(|id| !ids.contains(id));
                self.plan(Some(Staging::Remove(ids)));
            }
            Response::Toggle(id) => {
                if !self.model.left_out.remove(&id) {
                    self.model.left_out.insert(id);
                }
                self.plan(None);
            }
            Response::EditNote(note) => {
                let editor = NoteEditor::open(*note, &self.model.drafts, &self.model.redactor);
                self.model.mode = Mode::Note(Box::new(editor));
            }
            Response::EditJob(job) => {
                let form = JobForm::open(*job, &self.model.drafts, &self.model.redactor);
                self.model.mode = Mode::Form(Box::new(form));
                self.ask();
            }
            Response::EditModels(subject) => {
                let form = ModelsForm::open(*subject, &self.model.redactor);
                self.model.mode = Mode::Models(Box::new(form));
            }
            Response::OpenHost(host) => self.effects.push(Effect::OpenHost(host)),
            Response::Explain(why) => self.model.say(Tone::Warn, why),
        }
    }

    pub(super) fn refuse_if_read_only(&mut self) -> bool {
        let Some(Err(error)) = &self.model.door else {
            return false;
        };
        self.model
            .say(Tone::Warn, format!("Read-only: {}", error.sentence()));
        true
    }

    /// The marks on jobs are made and used on Jobs, and are left alone by what is done elsewhere.
    pub(super) fn unmark(&mut self) {
        let before = self.model.marks.len();
        if self.model.view.place == Place::Jobs {
            self.model.marks = Arc::default();
        } else {
            self.unmark_notes();
        }
        if self.model.marks.len() < before {
            self.ask();
        }
    }

    fn unmark_notes(&mut self) {
        if matches!(self.model.view.place, Place::Notepad(_)) {
            Arc::make_mut(&mut self.model.marks).retain(|marked| matches!(marked, Marked::Job(_)));
        }
    }

    /// Goes through the columns that hold anything, and then back to the list's own order.
    fn next_sort(&mut self, action: KeyAction) {
        let view = &self.model.view;
        let Some(table) = view.table() else {
            return;
        };
        let mut later = view.sort.map_or(0, |sort| sort.column + 1)..table.columns.len();
        let next = later.find(|column| view.widths.0.get(*column) > Some(&0));
        self.sort(match (view.sort, action == KeyAction::Reverse) {
            (Some(sort), true) => Some(Sort {
                is_reversed: !sort.is_reversed,
                ..sort
            }),
            (_, is_reversed) => next.map(|column| Sort {
                column,
                is_reversed,
            }),
        });
    }

    pub(super) fn sort(&mut self, sort: Option<Sort>) {
        self.model.view.sort = sort;
        self.refilter();
    }

    /// Says what was staged, and at once if any staged row cannot be applied.
    pub(super) fn announce(&mut self, said: &str) {
        let blocked = self.model.plan().and_then(|plan| {
            plan.rows
                .iter()
                .rfind(|row| row.change().is_some() && row.step == Step::Blocked)
        });
        let apply = self.model.config.keymap.label(KeyAction::Apply);
        match blocked.map(|row| {
            format!(
                "{said}, but {} is {}: {}",
                row.key,
                row.standing(),
                row.detail
            )
        }) {
            Some(warning) => self.model.say(Tone::Warn, warning),
            None => self.model.say(
                Tone::Good,
                format!("{said}. Nothing is written until you review and apply with {apply}."),
            ),
        }
    }
}
