//! Keys while the job form's draft is tried. Consent is asked once, and again only if the trial could do more or less.

use super::browse::moved;
use super::*;
use crate::model::Result;
use crate::model::trial::Trial;
use crate::plan::Consent;
use crate::tui::job_form::TrialConsent;
use crate::tui::trial::{PlannedTrial, TrialPane, TrialScreen, TrialStage};
use crate::tui::view::trial::position;

impl Update<'_> {
    /// Plans a trial of the open form, with the choice of tools that was last made for it.
    pub(super) fn try_draft(&mut self) {
        let Mode::Form(form) = &self.model.mode else {
            return;
        };
        let without_tools = form.consent.as_ref().is_some_and(|it| it.without_tools);
        self.plan_trial(without_tools);
    }

    fn plan_trial(&mut self, without_tools: bool) {
        let Mode::Form(form) = &self.model.mode else {
            return;
        };
        match form.placement() {
            Ok(placement) => {
                self.effects.push(Effect::Run(Box::new(Task::PlanTrial {
                    job: Box::new(form.job.clone()),
                    typed: form.typed(),
                    placement,
                    without_tools,
                })));
                self.model.planning_trial = true;
            }
            Err(refusal) => self.model.say(Tone::Bad, refusal.to_string()),
        }
    }

    pub(super) fn trial_planned(&mut self, planned: Result<PlannedTrial>) {
        self.model.planning_trial = false;
        let planned = match planned {
            Ok(planned) => planned,
            Err(error) => return self.model.say(Tone::Bad, error.sentence()),
        };
        let form = match std::mem::replace(&mut self.model.mode, Mode::Browse) {
            Mode::Form(form) => form,
            other => return self.model.mode = other,
        };
        let has_consent = form.consent.is_some() && form.consent == consent_to(&planned);
        self.model.mode = Mode::Trial(Box::new(TrialScreen {
            form,
            planned,
            stage: TrialStage::Asking,
            trial: Trial::default(),
            pane: TrialPane::Run,
            scroll: None,
        }));
        if has_consent {
            self.run_trial();
        } else {
            // Keys that were typed before the plan was on screen are not consent to it.
            self.model.waiting.clear();
        }
    }

    fn run_trial(&mut self) {
        let Mode::Trial(screen) = &mut self.model.mode else {
            return;
        };
        let Some(confirmed) = screen.planned.plan.confirm(Consent::Yes) else {
            return;
        };
        screen.form.consent = consent_to(&screen.planned);
        screen.stage = TrialStage::Running;
        screen.scroll = None;
        let draft = screen.planned.draft.clone();
        self.effects
            .push(Effect::Run(Box::new(Task::Try(confirmed, draft))));
    }

    /// The trial so far, or with `has_ended` its result.
    pub(super) fn trial_went_on(&mut self, trial: Result<Trial>, has_ended: bool) {
        let Mode::Trial(screen) = &mut self.model.mode else {
            return;
        };
        let ran = trial.map(|trial| screen.trial = trial);
        if has_ended {
            screen.stage = TrialStage::Done(ran);
            self.model.flash = None;
        }
    }

    pub(super) fn trial_key(&mut self, key: KeyEvent) {
        let Mode::Trial(screen) = &self.model.mode else {
            return;
        };
        let at = position(self.model, screen);
        let action = self.model.config.keymap.action(key);
        let has_tools = screen.has_tools();
        let Mode::Trial(screen) = &mut self.model.mode else {
            return;
        };
        let mut toggle = |pane| {
            screen.pane = if screen.pane == pane {
                TrialPane::Run
            } else {
                pane
            };
            screen.scroll = None;
        };
        match (&screen.stage, typed(key)) {
            (TrialStage::Asking, Some('y' | 'Y')) => self.run_trial(),
            (TrialStage::Asking, Some('w')) if has_tools => self.run_without_tools(),
            (TrialStage::Asking, Some('n')) => self.back_to_form(),
            (TrialStage::Running, _) if cancels(key) => {
                self.effects.push(Effect::StopApply);
                self.model.say(Tone::Warn, "Stopping the run.");
            }
            _ if cancels(key) => self.back_to_form(),
            (TrialStage::Running | TrialStage::Done(_), Some('p')) => toggle(TrialPane::Prompt),
            (TrialStage::Running | TrialStage::Done(_), Some('z')) => toggle(TrialPane::WholeRun),
            (TrialStage::Done(_), Some('d')) => toggle(TrialPane::Comparison),
            (TrialStage::Done(_), Some('e')) => self.back_to_form(),
            (TrialStage::Done(_), Some('t')) => {
                screen.form.consent = None;
                self.back_to_form();
                self.try_draft();
            }
            (TrialStage::Done(_), _) if is_control(key, 't') => {
                self.back_to_form();
                self.try_draft();
            }
            (TrialStage::Done(_), _) if is_control(key, 's') => {
                self.back_to_form();
                self.save();
            }
            _ => {
                let to = action.and_then(|action| moved(action, at.first, at.last, at.page));
                screen.scroll = to.or(screen.scroll);
            }
        }
    }

    /// The review has shown all that such a run does, so the key is consent to it.
    fn run_without_tools(&mut self) {
        let Mode::Trial(screen) = &mut self.model.mode else {
            return;
        };
        screen.form.consent = consent_to(&screen.planned).map(|consent| TrialConsent {
            powers: consent.powers.without_tools(),
            without_tools: true,
            ..consent
        });
        self.back_to_form();
        self.try_draft();
    }

    fn back_to_form(&mut self) {
        self.model.mode = match std::mem::replace(&mut self.model.mode, Mode::Browse) {
            Mode::Trial(screen) => Mode::Form(screen.form),
            other => other,
        };
        self.ask();
    }
}

fn consent_to(planned: &PlannedTrial) -> Option<TrialConsent> {
    let (row, run) = planned.plan.trial()?;
    Some(TrialConsent {
        profile: row.profile.clone(),
        powers: run.powers.clone(),
        without_tools: planned.draft.without_tools,
    })
}
