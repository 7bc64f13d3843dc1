//! Names and ids. A cloned profile repeats its job ids, so a reference always carries both.

use std::borrow::Cow;
use std::fmt;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

macro_rules! text_id {
    ($name:ident) => {
        #[derive(
            Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize,
        )]
        #[serde(transparent)]
        pub struct $name(Arc<str>);

        impl From<&str> for $name {
            fn from(text: &str) -> Self {
                Self(text.into())
            }
        }

        impl From<String> for $name {
            fn from(text: String) -> Self {
                Self::from(&*text)
            }
        }

        impl From<Cow<'_, str>> for $name {
            fn from(text: Cow<'_, str>) -> Self {
                Self::from(&*text)
            }
        }

        impl PartialEq<str> for $name {
            fn eq(&self, other: &str) -> bool {
                *self.0 == *other
            }
        }

        impl AsRef<str> for $name {
            fn as_ref(&self) -> &str {
                &self.0
            }
        }

        impl std::ops::Deref for $name {
            type Target = str;
            fn deref(&self) -> &str {
                &self.0
            }
        }

        impl std::borrow::Borrow<str> for $name {
            fn borrow(&self) -> &str {
                &self.0
            }
        }

        impl fmt::Display for $name {
            fn fmt(&self, out: &mut fmt::Formatter<'_>) -> fmt::Result {
                self.0.fmt(out)
            }
        }
    };
}

text_id!(ProfileName);
text_id!(JobId);
text_id!(FireId);
text_id!(SessionId);
// Names a row within a plan, and the staged change that it comes from.
text_id!(RowId);
// Names a fire among its job's from one run to the next: its id, or else its first session's or its output's name.
text_id!(FireKey);

impl ProfileName {
    pub fn root() -> Self {
        "default".into()
    }

    pub fn is_root(&self) -> bool {
        &**self == "default"
    }
}

impl JobId {
    /// The id as one path component, or `None` where it would lead somewhere else.
    pub fn as_folder(&self) -> Option<&str> {
        let plain = !matches!(&**self, "" | "." | "..")
            && !self.contains(['/', '\\', '\0'])
            && self.trim() == &**self;
        plain.then_some(self)
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Hash, Serialize, Deserialize)]
pub struct JobRef {
    pub profile: ProfileName,
    pub id: JobId,
}

impl JobRef {
    pub fn new(profile: &ProfileName, id: &JobId) -> Self {
        Self {
            profile: profile.clone(),
            id: id.clone(),
        }
    }
}

/// A session, and the profile whose database holds it (which need not be its owner).
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct SessionRef {
    pub store: ProfileName,
    pub id: SessionId,
}

impl SessionRef {
    pub fn new(store: &ProfileName, id: &SessionId) -> Self {
        Self {
            store: store.clone(),
            id: id.clone(),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_id_that_would_leave_the_output_folder_is_no_folder() {
        for id in ["", ".", "..", "../x", "a/b", "a\\b", " a"] {
            assert_eq!(JobId::from(id).as_folder(), None, "{id:?}");
        }
        assert_eq!(JobId::from("-p").as_folder(), Some("-p"));
    }
}
