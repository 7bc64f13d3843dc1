//! The row that tries a job. Its warnings say all that the operator consents to.

use std::iter::once;

use crate::model::release::{NEWEST_FIRST, Release};
use crate::query::tools;
use serde_json::{Map, Value, json};

use super::job_fields::{known_sources, resolve_workdir};
use super::live::{live_fields, live_job, live_notes};
use super::powers::Powers;
use super::trial::{Basis, Draft, TrialRun};
use super::{Action, Diff, Origin, Phase, Plan, Planner, Refusal, Result, Row, Step};
use crate::home::Store;
use crate::model::digest::of_json;
use crate::model::fields::other_fields;
use crate::model::job::name_of;
use crate::model::{Field, Fields};

impl Planner<'_> {
    pub fn plan_trial(&self, draft: &Draft) -> Plan {
        let mut row = Row::new(
            "try".into(),
            Origin::Trial,
            Phase::Jobs,
            &draft.profile,
            "draft",
        );
        let row = match self.trial_run(&mut row, draft) {
            Ok(run) => {
                let limit = run.limit_words();
                let detail =
                    format!("run it once, now, for at most {limit}; nothing is saved or delivered");
                Row {
                    step: Step::Try(Box::new(run)),
                    action: Action::Try,
                    detail,
                    ..row
                }
            }
            Err(why) => row.refused(why),
        };
        let root = self.inputs.reader.home.root.to_string_lossy();
        Plan {
            hash: of_json(json!([root, row.profile, row.hashed()])),
            rows: vec![row],
            unowned: 0,
        }
    }

    fn trial_run(&self, row: &mut Row, draft: &Draft) -> Result<TrialRun> {
        let store = self.store(&draft.profile)?;
        let (live, other_fields) = self.basis(row, store, &draft.basis)?;
        let mut fields = live.patched(&draft.patch);
        resolve_workdir(store, &mut fields, Some(&live));
        // The run is made now, whatever the schedule says.
        for field in [Field::Schedule, Field::Repeat] {
            fields.set(field, &Value::Null);
        }
        if ![Field::Prompt, Field::Skills, Field::Script]
            .iter()
            .any(|field| fields.has(*field))
        {
            return Err(Refusal::invalid(
                "there is nothing to try: give it a prompt, skills or a script",
            ));
        }
        if row.job_id.is_none() {
            row.key = name_of(&json!(fields));
        }
        if draft.without_tools && !fields.has(Field::NoAgent) {
            fields.set(Field::EnabledToolsets, &json!([]));
        }
        let mut changed = live.changes_to(&fields);
        changed.retain(|field, _| !matches!(field, Field::Schedule | Field::Repeat));

        let abilities = self.abilities()?;
        let Some(toolbox) = &abilities.toolbox else {
            return Err(Refusal::Unsupported(format!(
                "a trial needs a Hermes that has run_job and can share its logins through links, \
                 which writing through {} does not offer; name another with --hermes",
                abilities.name
            )));
        };
        if !self.inputs.reader.home.is_demo() {
            abilities.allow_fields(&changed)?;
        }
        known_sources(store, &changed)?;
        // The install runs the trial, and a home that it has hardly used does not show its release yet.
        let can_have_no_tools = abilities.empty_toolsets || self.inputs.reader.home.is_demo();
        let fits_install = |it: &&Release| it.empty_toolsets == can_have_no_tools;
        let release = once(store.release())
            .chain(&NEWEST_FIRST)
            .find(fits_install);
        let rules = release.and_then(|release| tools::rules_under(store, release));
        let rules = rules.ok_or_else(|| {
            Refusal::invalid(
                "config.yaml cannot be read, so the job's tools are not known; mend it first",
            )
        })?;
        let powers = Powers::of(&fields, &rules, toolbox);
        self.warn_of_powers(row, store, &powers);
        self.guard_fields(row, store, &fields, &changed)?;
        row.diffs = Diff::of_patch(&live, &changed);
        Ok(TrialRun {
            id: row.job_id.clone(),
            fields,
            other_fields,
            changed,
            powers,
            time_limit: draft.time_limit,
        })
    }

    /// The fields that the draft's patch applies to, and those that Steward does not manage.
    fn basis(
        &self,
        row: &mut Row,
        store: &Store,
        basis: &Basis,
    ) -> Result<(Fields, Map<String, Value>)> {
        Ok(match basis {
            Basis::New => Default::default(),
            Basis::CopyOf(job) => {
                let original = live_job(self.store(&job.profile)?, &job.id)?;
                (Fields::default(), other_fields(original))
            }
            Basis::Job(id) => {
                let job = live_job(store, id)?;
                row.key = job.name.clone();
                row.job_id = Some(id.clone());
                // Without its notes it would be a trial of another prompt.
                live_notes(store, id)?;
                (live_fields(job), other_fields(job))
            }
        })
    }

    fn warn_of_powers(&self, row: &mut Row, store: &Store, powers: &Powers) {
        if self.inputs.reader.home.is_demo() {
            row.warn(
                "the demo only pretends: no model is called and no tool runs. In a real home:",
            );
        }
        if powers.calls_model {
            row.warn("this calls the model, and costs money");
        }
        for script in &powers.scripts {
            row.warn(format!("its script {script} runs for real"));
        }
        if let Some(url) = &powers.monitor_url {
            row.warn(format!("its monitor fetches {url}"));
        }
        if !powers.calls_model {
            return;
        }
        if let Some(provider) = store.settings().text("memory.provider") {
            row.warn(format!(
                "the memory provider {provider} lies outside the home, and may remember this run"
            ));
        }
        if powers.has_tools() {
            row.warn(format!(
                "its tools act for real, with no sandbox. It gets those of these that are set up: {}",
                powers.tool_names()
            ));
        } else {
            row.warn("the model gets no tools");
        }
    }
}
