//! The settings whose dotted names, by which their history goes, do not say where they lie in `config.yaml`.

use super::{Archive, Transaction};
use crate::model::{ProfileName, Result};
use crate::syntax::config_path::ConfigPath;

impl Archive {
    pub fn config_paths(&self, profile: &ProfileName) -> Result<Vec<ConfigPath>> {
        self.read(|db| {
            let mut query = db.prepare_cached(
                "SELECT substr(name, length(?1) + 1) AS path FROM marks WHERE instr(name, ?1) = 1",
            )?;
            let paths = query.query_map([mark_of(profile, "")], |row| {
                Ok(ConfigPath::from_stored(&row.get::<_, String>("path")?))
            })?;
            Ok(paths.collect::<rusqlite::Result<_>>()?)
        })
    }
}

impl Transaction<'_> {
    pub fn see_config_paths(&self, profile: &ProfileName, paths: &[ConfigPath]) -> Result<()> {
        for path in paths.iter().filter(|path| !path.is_plain()) {
            self.set_once(&mark_of(profile, &path.to_stored()))?;
        }
        Ok(())
    }
}

fn mark_of(profile: &str, path: &str) -> String {
    format!("config-path/{profile}/{path}")
}
