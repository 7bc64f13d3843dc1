//! Turns a message into a new state and the effects that it needs.

mod browse;
mod editing;
mod prompts;
mod review;
mod trial;

// The keys of each mode take these with `use super::*`.
use std::sync::Arc;

use crossterm::event::{Event, KeyCode, KeyEvent, KeyEventKind, KeyModifiers, MouseEventKind};

use super::keymap::is_control;
use super::model::{Planned, Staged};
use super::view::layout::Layout;
use super::{
    Ask, Effect, Found, KeyAction, Mode, Model, Msg, News, Page, Place, Shared, Stage, Staging,
    Task,
};
use crate::engine::{Event as Progress, Report};
use crate::lists::jobs::job_key;
use crate::model::JobRef;
use crate::plan::{Outcome, Row, Write};
use crate::text::tone::Tone;

struct Update<'a> {
    model: &'a mut Model,
    effects: Vec<Effect>,
}

pub fn start(model: &mut Model) -> Vec<Effect> {
    let mut update = Update {
        model,
        effects: Vec::new(),
    };
    update.ask();
    update.effects
}

pub fn update(model: &mut Model, message: Msg) -> Vec<Effect> {
    let mut update = Update {
        model,
        effects: Vec::new(),
    };
    update.receive(message);
    while let Some(event) = update
        .model
        .waiting
        .front()
        .filter(|event| !update.must_wait(event))
        .cloned()
    {
        update.model.waiting.pop_front();
        update.input(event);
    }
    // After the keys, so that a busy home cannot keep them waiting for a plan.
    let is_free = update.model.tasks_running == 0
        && update.model.waiting.is_empty()
        && !update.model.is_applying();
    if is_free && std::mem::take(&mut update.model.plan_is_stale) {
        update.plan(None);
    }
    update.keep_in_view();
    update.effects
}

fn cancels(key: KeyEvent) -> bool {
    key.code == KeyCode::Esc || is_control(key, 'c')
}

/// The character that a key types, if it types one.
fn typed(key: KeyEvent) -> Option<char> {
    if key
        .modifiers
        .intersects(KeyModifiers::CONTROL | KeyModifiers::ALT)
    {
        None
    } else {
        key.code.as_char()
    }
}

impl Update<'_> {
    fn receive(&mut self, message: Msg) {
        match message {
            Msg::Input(Event::Resize(columns, rows)) => {
                self.model.size = (columns, rows);
                self.ask();
            }
            Msg::Input(Event::Key(key)) if key.kind == KeyEventKind::Release => {}
            // The way out never waits behind a slow read.
            Msg::Input(Event::Key(key))
                if is_control(key, 'c') && !self.model.waiting.is_empty() =>
            {
                self.stop()
            }
            Msg::Input(Event::Mouse(mouse)) => {
                let arrow = match mouse.kind {
                    MouseEventKind::ScrollDown => KeyCode::Down,
                    MouseEventKind::ScrollUp => KeyCode::Up,
                    _ => return,
                };
                self.model.waiting.extend(vec![Event::Key(arrow.into()); 3]);
            }
            Msg::Input(event) => self.model.waiting.push_back(event),
            Msg::Page(page) if page.ticket == self.model.ticket => self.show(*page),
            Msg::Page(_) => {}
            Msg::Replan => self.model.plan_is_stale = true,
            Msg::Planned(planned) => self.planned(*planned),
            Msg::Progress(event) => {
                let (Progress::Working { row, .. } | Progress::Finished { row, .. }) = &event;
                if let Mode::Review(review) = &mut self.model.mode {
                    review.progress.insert(row.clone(), event);
                }
            }
            Msg::Applied(result) => {
                if let Ok(report) = &result {
                    self.select_new_job(report);
                }
                let outcomes = result.as_ref().map(|report| report.outcomes.clone());
                self.share(|shared| shared.outcomes = outcomes.unwrap_or_default());
                if let Mode::Review(review) = &mut self.model.mode {
                    if let Ok(report) = &result
                        && report.count(Outcome::Pending) > 0
                    {
                        self.effects
                            .push(Effect::AwaitStops(review.plan.clone(), report.clone()));
                    }
                    review.stage = Stage::Done(result);
                    review.scroll = 0;
                }
                self.plan(None);
            }
            Msg::Found(text, found) if self.model.view.place == Place::Search(text.clone()) => {
                self.found(found)
            }
            Msg::Found(..) => {}
            Msg::TrialPlanned(planned) => self.trial_planned(planned),
            Msg::Trying(trial) => self.trial_went_on(Ok(*trial), false),
            Msg::Tried(trial) => self.trial_went_on(*trial, true),
            Msg::RunEnded(row, job, outcome) => self.run_ended(row, &job, outcome),
            Msg::Edited(text) => self.edited(text),
            Msg::Say(tone, text) => self.model.say(tone, text),
            Msg::News(News::Error(message)) => {
                self.effects.push(Effect::Bell);
                // A message would cover an editor's or a review's last lines.
                if matches!(self.model.mode, Mode::Browse) {
                    self.model.say(Tone::Bad, format!("New error in {message}"));
                }
            }
            Msg::News(News::NotRecording(why)) => self
                .model
                .say(Tone::Warn, format!("Nothing is being recorded: {why}")),
            Msg::Stop => self.stop(),
        }
    }

    fn input(&mut self, event: Event) {
        self.model.flash = None;
        self.model.discarding &= event.as_key_event().is_some_and(cancels);
        match (&self.model.mode, event) {
            (Mode::Browse, Event::Key(key)) => self.browse(key),
            (Mode::Review(_), Event::Key(key)) => self.review_key(key),
            (Mode::Trial(_), Event::Key(key)) => self.trial_key(key),
            (Mode::Trial(_), _) => {}
            (Mode::Review(_), Event::Paste(_)) => self
                .model
                .say(Tone::Warn, "Consent must be typed, not pasted."),
            (Mode::Note(_) | Mode::Form(_) | Mode::Models(_), event) => self.edit(&event),
            (_, event) => self.prompt(&event),
        }
    }

    fn select_new_job(&mut self, report: &Report) {
        let (Mode::Review(review), view) = (&self.model.mode, &mut self.model.view) else {
            return;
        };
        let made = |row: &Row| {
            let outcome = report
                .outcomes
                .get(&row.id)
                .filter(|it| it.outcome == Outcome::Applied)?;
            match row.write()? {
                Write::Create { .. } => Some(JobRef::new(&row.profile, outcome.job_id.as_ref()?)),
                Write::Move(moved) => Some(JobRef::new(&moved.to, &moved.id)),
                _ => None,
            }
        };
        if view.place == Place::Jobs
            && let Some(job) = review.plan.rows.iter().find_map(made)
        {
            view.key = Some(job_key(&job));
            view.problems_only = false;
            view.filter.clear();
        }
    }

    fn stop(&mut self) {
        self.model.stopping = true;
        self.effects.push(Effect::StopApply);
    }

    fn ask(&mut self) {
        let layout = Layout::of(self.model);
        let model = &mut *self.model;
        model.ticket += 1;
        let view = &model.view;
        self.effects.push(Effect::Read(Box::new(Ask {
            ticket: model.ticket,
            place: view.place.clone(),
            filter: view.filter.clone(),
            problems_only: view.problems_only,
            unfolded: view.unfolded,
            lens: view.lens,
            sort: view.sort,
            marks: model.marks.clone(),
            form_for: match &model.mode {
                Mode::Form(form) if form.known.is_none() => Some(form.profile()),
                _ => None,
            },
            key: view.key,
            index: view.selected,
            height: layout.most_rows,
            width: model.size.0.into(),
            text_width: layout.text.width.into(),
            shared: model.shared.clone(),
        })));
    }

    fn share(&mut self, change: impl FnOnce(&mut Shared)) {
        let mut shared = (*self.model.shared).clone();
        change(&mut shared);
        self.model.shared = Arc::new(shared);
        self.ask();
    }

    fn found(&mut self, found: Found) {
        self.share(|shared| shared.search = Some(found));
    }

    fn plan(&mut self, first: Option<Staging>) {
        if !self.model.is_fleet() {
            self.model.tasks_running += 1;
            self.effects.push(Effect::Run(Box::new(Task::Plan {
                first,
                left_out: self.model.left_out.clone(),
            })));
        }
    }

    fn planned(
        &mut self,
        Planned {
            door,
            redactor,
            plan,
            staged,
            offer,
        }: Planned,
    ) {
        self.model.tasks_running = self.model.tasks_running.saturating_sub(1);
        self.model.door = Some(door);
        self.model.redactor = redactor;
        let plan = plan.map(|(plan, request)| {
            self.model.request = request;
            plan
        });
        // An unchanged, empty plan must not make the screens start afresh.
        let is_empty =
            |plan: Option<&Arc<crate::plan::Plan>>| plan.is_some_and(|plan| plan.rows.is_empty());
        if !(is_empty(self.model.plan()) && is_empty(plan.as_ref().ok())) {
            self.share(|shared| shared.plan = Some(plan));
        }
        let saved = staged.is_some() && std::mem::take(&mut self.model.saving);
        match staged {
            Some(Err(error)) => self.model.say(Tone::Bad, error.sentence()),
            Some(Ok(Staged::Acknowledged(said))) => {
                self.share(|shared| shared.acknowledgements += 1);
                self.model.say(Tone::Good, said);
            }
            Some(Ok(Staged::Nothing(why))) => {
                if saved {
                    self.close_editor();
                }
                self.model.say(Tone::Dim, why);
            }
            Some(Ok(Staged::Rows(said))) => {
                if saved {
                    self.close_editor();
                    self.unmark();
                }
                match offer {
                    Some((plan, request)) => self.open_review(plan, request),
                    None => self.announce(&said),
                }
            }
            None => {}
        }
    }

    fn show(&mut self, mut page: Page) {
        if let (Mode::Form(form), Some(choices)) = (&mut self.model.mode, page.choices.take()) {
            form.known = Some(choices);
            form.checklist = page.checklist.take();
        }
        // The first plan waits for the first screen, because it may have to start Hermes.
        if self.model.door.is_none() && self.model.tasks_running == 0 && !page.is_unfinished {
            self.plan(None);
        }
        self.model.clock.now = page.now;
        let view = &mut self.model.view;
        if let Some(table) = &page.table {
            // The row keeps its place on screen when others arrive above it.
            if view.top > 0 {
                view.top = (view.top + table.selected).saturating_sub(view.selected);
            }
            view.selected = table.selected;
            view.key = table.row(table.selected).map(|row| row.key);
            for row in &table.rows {
                view.widths
                    .grow(row.cells.iter().map(crate::tui::view::canvas::line_width));
            }
        }
        if view.page.is_none() {
            view.scroll = page.start.unwrap_or(0);
            view.following = page.live && page.start.is_none();
        }
        let next = page.hits.iter().find(|hit| **hit >= view.scroll);
        if let Some(hit) = next.or(page.hits.first())
            && std::mem::take(&mut view.seeking)
        {
            view.scroll = *hit;
            view.following = false;
        }
        view.page = Some(page);
    }

    /// Keeps the selection on screen and every scroll within its text.
    fn keep_in_view(&mut self) {
        let layout = Layout::of(self.model);
        let view = &mut self.model.view;
        let Some(page) = &view.page else { return };
        let rows = usize::from(layout.list.height).saturating_sub(1).max(1);
        let total = page.table.as_ref().map_or(0, |table| table.total);
        view.top = view
            .top
            .clamp((view.selected + 1).saturating_sub(rows), view.selected)
            .min(total.saturating_sub(rows));
        let end = page.text.len().saturating_sub(layout.text_rows());
        // An output opens on its answer, even if that leaves the screen below it empty.
        let end = if matches!(view.place, Place::Output(_)) {
            end.max(page.start.unwrap_or(0))
        } else {
            end
        };
        view.scroll = if view.following {
            end
        } else {
            view.scroll.min(end)
        };
    }
}
