//! Rows for a setup's config units.

use serde_json::{Value, json};

use super::declared::declared_row;
use super::settings::show;
use super::write::Config;
use super::{
    Action, BaseEdit, BaseEntry, BaseKey, ConfigValues, Diff, Observed, Phase, Planner, Refusal,
    Result, Row, Sealed, Write,
};
use crate::home::{CONFIG, Store};
use crate::model::ProfileName;
use crate::setup::Package;
use crate::setup::units::{DEFAULT, UNATTENDED, Unit};
use crate::syntax::loose;

const API_KEY: &str = "model.api_key";
const BASE_URL: &str = "model.base_url";

/// The key of a hand-set credential that applying the unit would send to another host.
pub fn exposed_credential(store: &Store, unit: &Unit, held: Option<&Sealed>) -> Option<String> {
    let settings = store.settings();
    let managed =
        |path: &str| unit.contains_key(path) || held.is_some_and(|held| held.contains_key(path));
    let now = |path: &str| loose::text(settings.get(path));
    let after = |path: &str| {
        if managed(path) {
            unit.get(path).and_then(loose::text)
        } else {
            now(path)
        }
    };
    let endpoint = |value: &dyn Fn(&str) -> Option<String>| {
        value(BASE_URL)
            .or(value("model.provider"))
            .map(|to| to.trim_end_matches('/').to_owned())
    };
    (unit.contains_key("model.default")
        && !managed(API_KEY)
        && now(API_KEY).is_some()
        && endpoint(&now) != endpoint(&after))
    .then(|| API_KEY.into())
}

/// A list or scalar that a write would turn into a section without the plan showing it.
fn buried_value<'a>(store: &Store, values: &'a ConfigValues) -> Option<&'a str> {
    let set = values.0.iter().filter(|(_, value)| !value.is_null());
    let mut sections = set.flat_map(|(path, _)| path.match_indices('.').map(|(at, _)| &path[..at]));
    sections.find(|section| match store.settings().get(section) {
        Value::Null | Value::Object(_) => false,
        // A bare model name is shown as `model.default`.
        Value::String(_) if *section == "model" => false,
        _ => !values.0.contains_key(*section),
    })
}

impl Planner<'_> {
    pub(super) fn declare_units(&mut self, profile: &ProfileName, package: &Package) {
        let dropped = self.base.slots(profile).filter_map(|(slot, _)| match slot {
            BaseKey::Unit(name) if !package.units.contains_key(name) => Some(name.clone()),
            _ => None,
        });
        let dropped: Vec<_> = dropped.collect();
        for name in package.units.keys().chain(&dropped) {
            let slot = BaseKey::Unit(name.clone());
            if self.withheld.contains(&(profile.clone(), slot.clone())) {
                continue;
            }
            let mut row = declared_row(profile, Phase::Config, "unit", name);
            self.depend(&mut row, &slot);
            let planned = self
                .store(profile)
                .and_then(|store| match package.units.get(name) {
                    Some(unit) => {
                        self.unit(row.clone(), store, unit.as_ref().map_err(Refusal::invalid)?)
                    }
                    None => self.dropped_unit(row.clone(), store),
                });
            self.push(planned.unwrap_or_else(|why| row.refused(why)));
        }
    }

    fn unit(&self, mut row: Row, store: &Store, unit: &Unit) -> Result<Row> {
        let declared = ConfigValues(unit.clone());
        let abilities = self.abilities().ok();
        if let Some(abilities) = abilities {
            abilities.allow_settings()?;
        }
        if self.inputs.reader.redactor().finds_in(&json!(declared)) {
            return Err(Refusal::Invalid(
                "it holds one of this home's secrets; put that in .env and write \"${NAME}\" here"
                    .into(),
            ));
        }
        let held = self.base.unit(&row.profile, &row.key);
        // Keys that the base holds and the unit no longer has are cleared, unless one of its keys overlaps them.
        let mut nested = json!({});
        for (path, value) in unit {
            loose::put(&mut nested, path, Some(value.clone()));
        }
        let mut values = ConfigValues::at(&nested, held.into_iter().flat_map(|held| held.keys()));
        values.0.extend(unit.clone());
        if let Some(path) = buried_value(store, &values) {
            return Err(Refusal::Invalid(format!(
                "{path} is not a map in {CONFIG}, and a key inside it would replace it; declare \
                 {path} whole"
            )));
        }
        let wanted = values.sealed();
        let live = ConfigValues::live(store, values.0.keys())?;
        let differing: Vec<&String> = wanted
            .keys()
            .filter(|path| live[*path] != wanted[*path])
            .collect();
        let was = |path: &String| held.and_then(|held| held.get(path));
        row.before = Observed::Settings(live.clone());
        row.diffs = differing
            .iter()
            .map(|path| Diff::new(path, show(&live[*path]), show(&values.0[*path])))
            .collect();
        let resolve = self.command("resolve", &row.profile, &row.key, "");
        if differing
            .iter()
            .any(|path| was(path).is_some_and(|was| *was != live[*path]))
        {
            for diff in &mut row.diffs {
                diff.base = Some(was(&diff.field).and_then(show));
            }
            return Ok(row.blocked(
                Action::Conflict,
                format!(
                    "it was changed outside the setup; keep the live value by copying it into the setup, or \
                     discard it: {resolve} lets the next apply write over it"
                ),
            ));
        }
        if let Some(path) = exposed_credential(store, unit, held) {
            return Ok(row.blocked(
                Action::Conflict,
                format!(
                    "the hand-set {path} would go to a new endpoint; declare a credential, or \
                     {resolve} to have it cleared"
                ),
            ));
        }
        if let Some(abilities) = abilities
            && row.key == UNATTENDED
            && !abilities.cron_model
        {
            row.warn(format!(
                "{} ignores cron.model; it takes effect from 0.19.1",
                abilities.name
            ));
        }
        if row.key == DEFAULT
            && !differing.is_empty()
            && !wanted.contains_key(BASE_URL)
            && loose::text(store.settings().get(BASE_URL)).is_some()
        {
            row.warn(format!(
                "the hand-set {BASE_URL} stays, so requests still go there"
            ));
        }
        let base = vec![BaseEdit {
            slot: BaseKey::Unit(row.key.clone()),
            entry: Some(BaseEntry::Unit(declared.sealed())),
        }];
        let overwrites = differing
            .iter()
            .any(|path| was(path).is_none() && !live[*path].is_null());
        let keys: Vec<_> = differing.iter().map(|path| path.as_str()).collect();
        let keys = keys.join(", ");
        let write = Write::Config(Config {
            unit: row.key.clone(),
            values,
        });
        if differing.is_empty() && held == Some(&declared.sealed()) {
            return Ok(row.converged("as declared"));
        }
        if differing.is_empty() {
            return Ok(row.rebases(Action::Stamp, base, "as declared; record that"));
        }
        let detail = if overwrites {
            format!("overwrite what was set by hand: {keys}")
        } else {
            format!("set {keys}")
        };
        Ok(Row { base, ..row }.writes(Action::Act, write, detail))
    }

    fn dropped_unit(&self, row: Row, store: &Store) -> Result<Row> {
        let held = self.base.unit(&row.profile, &row.key);
        let live = ConfigValues::live(store, held.into_iter().flat_map(Sealed::keys))?;
        let key = row.key.clone();
        if live.values().all(Value::is_null) {
            let forget = vec![BaseEdit::forget(BaseKey::Unit(key))];
            return Ok(row.rebases(
                Action::Forget,
                forget,
                "it is neither declared nor set; forget it",
            ));
        }
        let detail = format!(
            "it is no longer declared but still set; {} releases it",
            self.command("resolve", &row.profile, &key, "")
        );
        Ok(row.blocked(Action::StillLive, detail))
    }
}
