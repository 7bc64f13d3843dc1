//! A change's fields as both front ends show them.

use std::collections::BTreeMap;

use serde_json::Value;

use crate::model::sealed::without_digests;
use crate::model::{PastChange, Sides};
use crate::syntax::loose;

/// With the mask in place of each secret's digest.
pub fn shown_fields(change: &PastChange) -> BTreeMap<String, Sides> {
    let shown = |side: &Option<Value>| {
        side.as_ref().map(|value| {
            serde_json::from_str(&without_digests(&value.to_string())).unwrap_or_default()
        })
    };
    let mut fields = change.fields.clone();
    for sides in fields.values_mut() {
        sides.before = shown(&sides.before);
        sides.after = shown(&sides.after);
    }
    fields
}

pub fn side_text(side: Option<&Value>) -> String {
    match side {
        None => "(not known)".into(),
        Some(Value::Null) => "(not set)".into(),
        Some(value) => loose::show(value),
    }
}
