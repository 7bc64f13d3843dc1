//! Whom a recorder tells: those who watch one profile, or the whole home. Each is told apart from the others.

use crate::model::ProfileName;

pub struct Audience(pub Option<ProfileName>);
impl Audience {
    pub fn name(&self) -> &str {
        self.0.as_deref().unwrap_or_default()
    }

    /// Earlier releases named no audience, and theirs go to whoever watches the profile.
    pub(super) fn includes(&self, named: Option<&str>, profile: &ProfileName) -> bool {
        match named {
            Some(named) => named == self.name(),
            None => self.0.as_ref().is_none_or(|own| own == profile),
        }
    }
}
