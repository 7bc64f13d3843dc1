//! Profiles, with whether each one's gateway and scheduler are alive.

use super::*;
use crate::home::link;
use crate::lists::profiles::ProfileRow;
use crate::lists::{self, facts};
use crate::model::Flavor;
use crate::plan::models::{self, Models};
use crate::tui::models_form::ModelsToEdit;

struct Profiles;

pub fn list(context: &Context<'_>) -> Box<dyn OpenScreen> {
    Profiles.showing(lists::profiles::items(context.reader, false))
}

impl Screen for Profiles {
    type Item = ProfileRow;

    fn detail(
        &self,
        context: &Context<'_>,
        it: &ProfileRow,
        Detail { doc, links, .. }: &mut Detail<'_>,
    ) {
        let store = it.store(context.reader);
        let name = &store.dir.name;
        let described = facts::of_profile(context.reader, store, &context.clock);
        doc.rule(name);
        for problem in store.problems().iter() {
            doc.text(Tone::Bad, &format!("cannot read {problem}"));
        }
        doc.facts(&described);
        links.open("files", Place::Files(name.clone()));
        links.follow(Place::Logs(LogsOf::Profile(name.clone())));
        if store.dir.flavor == Flavor::Hermes {
            let form = models::seen_in(store).map(|seen| ModelsToEdit {
                profile: name.clone(),
                initial: Models::of(store.settings()),
                seen,
            });
            let edit = form.map_or_else(
                |why| Response::Explain(why.to_string()),
                |form| Response::EditModels(Box::new(form)),
            );
            links.offer(KeyAction::Edit, "edit model", edit);
            let engaged = store.emergency_stop().0.is_none();
            let change = Change::EmergencyStop {
                profile: name.clone(),
                engaged,
                reason: None,
            };
            let hint = if engaged {
                "emergency stop"
            } else {
                "lift the stop"
            };
            links.stage(KeyAction::Pause, hint, change);
        }
        links.go(KeyAction::Job, "jobs", Place::Jobs.of_profile(name));
        links.go(
            KeyAction::Binding,
            "bindings",
            Place::Bindings.of_profile(name),
        );
        context.offer_raw(links, name, serde_json::json!(link::profile(store)));
        links.copyable("name", Some(name));
        links.copyable("folder", Some(store.dir.dir.display()));
        let persona = link::profile(store).persona.as_ref();
        links.copyable("persona hash", persona.map(|it| &it.sha256));
    }
}
