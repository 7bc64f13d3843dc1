//! Keys while a plan is reviewed and applied. This is the only place where the interface gives consent.

use super::browse::moved;
use super::typed;
use super::*;
use crate::engine::Request;
use crate::engine::{self, RowOutcome};
use crate::model::RowId;
use crate::plan::Outcome;
use crate::plan::{Consent, Plan};
use crate::tui::editors::type_at_end;
use crate::tui::model::Review;
use crate::tui::view::review;

impl Update<'_> {
    pub(super) fn review(&mut self) {
        if self.refuse_if_read_only() {
            return;
        }
        match self.model.shared.plan.clone() {
            Some(Err(error)) => self.model.say(Tone::Bad, error.sentence()),
            Some(Ok(plan)) if plan.rows.iter().any(review::is_shown) => {
                self.open_review(plan, self.model.request.clone())
            }
            _ => self.model.say(
                Tone::Dim,
                "There is nothing to apply. Stage a change first.",
            ),
        }
    }

    pub(super) fn open_review(&mut self, plan: Arc<Plan>, request: Request) {
        // Keys that were typed before the plan was on screen are not consent to it.
        self.model.waiting.clear();
        self.model.mode = Mode::Review(Box::new(Review {
            plan,
            request,
            typed: String::new(),
            scroll: 0,
            stage: Stage::Asking,
            revealed: false,
            progress: Default::default(),
        }));
    }

    pub(super) fn run_ended(&mut self, row: RowId, job: &str, outcome: RowOutcome) {
        match &mut self.model.mode {
            Mode::Review(review) => {
                if let Stage::Done(Ok(report)) = &mut review.stage
                    && let Some(shown) = report.outcomes.get_mut(&row)
                {
                    *shown = outcome.clone();
                    review
                        .progress
                        .insert(row.clone(), engine::Event::Finished { row, outcome });
                }
            }
            Mode::Browse if outcome.outcome == Outcome::Applied => self
                .model
                .say(Tone::Good, format!("The run of {job} has stopped.")),
            Mode::Browse => {
                let why = outcome.reason.unwrap_or_default();
                self.model
                    .say(Tone::Warn, format!("{job} was not stopped: {why}."));
            }
            // A message would cover an editor's last lines. History has the outcome.
            _ => {}
        }
    }

    pub(super) fn review_key(&mut self, key: KeyEvent) {
        let Mode::Review(shown) = &self.model.mode else {
            return;
        };
        let (last, page) = review::scroll_range(self.model, shown);
        let needs_phrase =
            matches!(shown.stage, Stage::Asking) && shown.plan.consent_phrase().is_some();
        let bound = self.model.config.keymap.action(key);
        // While a phrase is being typed, its letters are not commands.
        let is_of_phrase = typed(key).is_some_and(|letter| {
            needs_phrase && (bound != Some(KeyAction::Reveal) || !letter.is_uppercase())
        });
        let action = if is_of_phrase { None } else { bound };
        let Mode::Review(review) = &mut self.model.mode else {
            return;
        };
        if action == Some(KeyAction::Reveal) && matches!(review.stage, Stage::Asking) {
            review.revealed = !review.revealed;
            return;
        }
        if let Some(to) = action.and_then(|action| moved(action, review.scroll, last, page)) {
            review.scroll = to;
            return;
        }
        let cancels = super::cancels(key);
        let consent = match &review.stage {
            Stage::Applying if cancels => {
                self.effects.push(Effect::StopApply);
                return self.model.say(Tone::Warn, "Stopping after this row.");
            }
            Stage::Applying => return,
            Stage::Done(_) => {
                self.model.mode = Mode::Browse;
                // Any other key goes on to do what it does.
                if !cancels && key.code != KeyCode::Enter {
                    self.model.waiting.push_front(Event::Key(key));
                }
                return;
            }
            Stage::Asking
                if cancels
                    || !needs_phrase
                        && (typed(key) == Some('n') || action == Some(KeyAction::Quit)) =>
            {
                self.model.mode = Mode::Browse;
                return self
                    .model
                    .say(Tone::Dim, "Nothing was written. Staged rows stay in Plan.");
            }
            Stage::Asking if review.plan.work().next().is_none() => return,
            Stage::Asking if !needs_phrase => {
                matches!(typed(key), Some('y' | 'Y')).then_some(Consent::Yes)
            }
            Stage::Asking if key.code == KeyCode::Enter => Some(Consent::Typed(&review.typed)),
            Stage::Asking => {
                type_at_end(&mut review.typed, &Event::Key(key));
                None
            }
        };
        match consent.map(|consent| review.plan.confirm(consent)) {
            Some(Some(confirmed)) => {
                review.stage = Stage::Applying;
                review.scroll = 0;
                self.effects.push(Effect::Run(Box::new(Task::Apply(
                    confirmed,
                    review.request.clone(),
                ))));
            }
            Some(None) => {
                review.typed.clear();
                self.model
                    .say(Tone::Warn, "That is not the phrase. Nothing was written.");
            }
            None => {}
        }
    }
}
