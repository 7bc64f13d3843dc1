//! Engages or lifts the emergency stop. The root's stop holds every profile.

use super::*;
use crate::plan::write::EmergencyStop;
use crate::text::plural;

fn is_engaged(store: &Store) -> bool {
    store.emergency_stop().0.is_some()
}

impl Planner<'_> {
    pub(super) fn emergency_stop(
        &self,
        mut row: Row,
        store: &Store,
        engaged: bool,
        reason: &Option<String>,
    ) -> Row {
        let reader = self.inputs.reader;
        let is_root = store.dir.name.is_root();
        if !engaged && !is_root && is_engaged(reader.root()) {
            row.warn("the root has a stop too, which holds every profile; lift it with -p default");
        }
        if is_engaged(store) == engaged {
            return row.converged(if engaged {
                "it is already engaged"
            } else {
                "none is engaged here"
            });
        }
        let reason = reason.clone();
        let write = Write::EmergencyStop(EmergencyStop { engaged, reason });
        let whom = if is_root {
            "every profile"
        } else {
            "this profile"
        };
        if engaged {
            let detail = format!("start no job and no chat turn in {whom} until it is lifted");
            return row.writes(Action::EmergencyStop, write, detail);
        }
        let stores = reader.stores.iter();
        let due = stores
            .filter(|other| is_root || other.dir.name == store.dir.name)
            .flat_map(|held| &held.jobs().jobs)
            .filter_map(|job| job.coming_run())
            .filter(|at| *at <= self.inputs.clock.now)
            .count();
        if due > 0 {
            row.warn(format!(
                "{} that came due meanwhile can fire at the next tick",
                plural(due, "job")
            ));
        }
        let detail = format!("let jobs and chats in {whom} run again");
        row.writes(Action::LiftStop, write, detail)
    }
}

impl Kind for EmergencyStop {
    fn target(&self) -> Target<'_> {
        Target::Other(json!("emergency-stop"))
    }

    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        if abilities.emergency_stop {
            return Ok(());
        }
        Err(Refusal::Unsupported(format!(
            "{} has no emergency stop; pause the jobs instead",
            abilities.name
        )))
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        Ok(Observed::Exists(is_engaged(store)))
    }

    fn guard(&self, _: &Planner, _: &mut Row, _: &Store) -> Result<()> {
        Ok(())
    }

    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error> {
        let Self { engaged, reason } = self.clone();
        let standing = checked.store.emergency_stop().0.as_ref();
        let inverse = Change::EmergencyStop {
            profile: checked.row.profile.clone(),
            engaged: !engaged,
            reason: standing.and_then(|stop| stop.reason.clone()),
        };
        let order = Order::EmergencyStop { engaged, reason };
        Ok(Prepared::new(order, Some(inverse)))
    }

    fn has_landed(&self, store: &Store, _: &Intent) -> Result<bool> {
        Ok(is_engaged(store) == self.engaged)
    }
}
