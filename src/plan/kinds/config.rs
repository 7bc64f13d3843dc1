//! Sets keys of `config.yaml`. The rows for a setup's own keys are made in `plan/units.rs`.

use std::collections::BTreeMap;

use super::*;
use crate::home::CONFIG;
use crate::plan::models;
use crate::plan::settings::{name_of_setting, show};
use crate::plan::units::exposed_credential;
use crate::plan::write::Config;
use crate::plan::{ConfigValues, Sealed};
use crate::setup::units::{DEFAULT, UNATTENDED};
use itertools::Itertools;

impl Planner<'_> {
    pub(super) fn revert_config(
        &self,
        row: Row,
        store: &Store,
        capture: &str,
        seen: &Sealed,
    ) -> Result<Row> {
        let captured = (self.inputs.captured_config)(capture, store)
            .map_err(|error| Refusal::Missing(error.message))?;
        let earlier = ConfigValues::at(&captured, seen.keys());
        self.set_settings(row, store, &earlier.0, seen, "put its earlier values back")
    }

    pub(super) fn configure(
        &self,
        mut row: Row,
        store: &Store,
        values: &Sealed,
        seen: &Sealed,
    ) -> Result<Row> {
        let mut changed = values.clone();
        changed.retain(|path, value| seen.get(path) != Some(value));
        row.warnings
            .extend(models::followers(self.inputs.reader, store, &changed));
        let is_declared = |unit: &&str| {
            let held = self.base.unit(&row.profile, unit);
            held.is_some_and(|held| changed.keys().any(|path| held.contains_key(path)))
        };
        if let Some(unit) = [DEFAULT, UNATTENDED].into_iter().find(is_declared) {
            row.warn(format!(
                "a setup declares {unit}, and its next plan will show this as a conflict"
            ));
        }
        if changed.contains_key("cron.model")
            && let Ok(abilities) = self.abilities()
            && !abilities.cron_model
        {
            row.warn(format!(
                "{} ignores cron.model; it takes effect from 0.19.1",
                abilities.name
            ));
        }
        let detail = format!(
            "set {}",
            changed.keys().map(|path| name_of_setting(path)).join(", ")
        );
        self.set_settings(row, store, values, seen, &detail)
    }

    /// Gives settings these values, unless they have changed since they were `seen`.
    fn set_settings(
        &self,
        mut row: Row,
        store: &Store,
        given: &BTreeMap<String, Value>,
        seen: &Sealed,
        detail: &str,
    ) -> Result<Row> {
        let values = ConfigValues(given.clone());
        let live = ConfigValues::live(store, seen.keys())?;
        let wanted = values.sealed();
        let changed = live.iter().filter(|(path, value)| wanted[*path] != **value);
        let is_changed_again = live != wanted && live != *seen;
        let diff = |(path, value): (&String, &Value)| Diff {
            base: is_changed_again.then(|| show(&seen[path])),
            ..Diff::new(&name_of_setting(path), show(value), show(&wanted[path]))
        };
        row.diffs = changed.map(diff).collect();
        Ok(if live == wanted {
            row.converged("it already has these values")
        } else if is_changed_again {
            let detail = "it changed again after that; edit config.yaml by hand";
            row.blocked(Action::Conflict, detail)
        } else if let Some(path) = exposed_credential(store, given, Some(seen)) {
            let detail =
                format!("the hand-set {path} would go to another endpoint; remove it first");
            row.blocked(Action::Conflict, detail)
        } else {
            let unit = row.key.clone();
            let write = Write::Config(Config { unit, values });
            row.writes(Action::Act, write, detail)
        })
    }
}

impl Kind for Config {
    fn target(&self) -> Target<'_> {
        Target::Other(json!(["config", self.unit]))
    }

    fn allowed_by(&self, abilities: &Abilities) -> Result<()> {
        abilities.allow_settings()
    }

    fn observe(&self, store: &Store) -> Result<Observed> {
        ConfigValues::live(store, self.values.0.keys()).map(Observed::Settings)
    }

    fn guard(&self, planner: &Planner, row: &mut Row, store: &Store) -> Result<()> {
        let abilities = planner.abilities()?;
        if !abilities.keeps_comments {
            row.warn(format!(
                "{} drops every comment in {CONFIG}; a copy is captured first",
                abilities.name
            ));
        }
        let managed = std::env::var("HERMES_MANAGED").is_ok_and(|system| !system.trim().is_empty());
        if managed || store.dir.path(".managed").exists() {
            return Err(Refusal::Unsupported(
                "this home is managed (by NixOS or a package manager); change the setting there"
                    .into(),
            ));
        }
        let config = store.settings().config.present();
        if let Some((path, line)) = config.and_then(|config| config.duplicates.first()) {
            return Err(Refusal::Invalid(format!(
                "{CONFIG} repeats {} on line {line}, and a write would drop one; merge them first",
                path.join(".")
            )));
        }
        Ok(())
    }

    fn prepare(&self, checked: &Checked) -> Result<Prepared, Error> {
        let inverse = Change::RevertConfig {
            profile: checked.row.profile.clone(),
            unit: self.unit.clone(),
            capture: (checked.capture_config)()?,
            seen: self.values.sealed(),
        };
        let order = Order::Config {
            expected_digest: checked.store.settings().config_digest.clone(),
            values: self.values.0.clone(),
        };
        Ok(Prepared::new(order, Some(inverse)))
    }

    fn has_landed(&self, store: &Store, _: &Intent) -> Result<bool> {
        Ok(ConfigValues::live(store, self.values.0.keys())? == self.values.sealed())
    }
}
