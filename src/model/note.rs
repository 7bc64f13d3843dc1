//! A job's notepad entries, and the caps that Hermes puts on them.

use serde::{Deserialize, Serialize};

use super::Time;

pub const KEY_CHARS: usize = 128;
pub const VALUE_BYTES: usize = 16_384;
pub const JOB_BYTES: usize = 65_536;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Note {
    pub key: String,
    pub value: String,
    pub updated_at: Option<Time>,
}

impl Note {
    /// Whether the entries hold this key with this value, whenever it was written.
    pub fn is_among(&self, entries: &[Self]) -> bool {
        entries
            .iter()
            .any(|entry| entry.key == self.key && entry.value == self.value)
    }
}

/// Bytes that the entries other than `key` use.
pub fn bytes_besides(notes: &[Note], key: &str) -> usize {
    notes
        .iter()
        .filter(|note| note.key != key)
        .map(|note| note.key.len() + note.value.len())
        .sum()
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, thiserror::Error)]
pub enum OverCap {
    #[error("a key has 1 to {KEY_CHARS} characters, and this has {0}")]
    Key(usize),
    #[error("the value has {0} bytes and the cap is {VALUE_BYTES}: shorten it")]
    Value(usize),
    #[error(
        "the notepad would hold {0} bytes and the cap is {JOB_BYTES}: delete other entries first"
    )]
    Notepad(usize),
}

pub fn check_caps(key: &str, value: &str, other_bytes: usize) -> Result<(), OverCap> {
    let letters = key.chars().count();
    let total = other_bytes + key.len() + value.len();
    if !(1..=KEY_CHARS).contains(&letters) {
        Err(OverCap::Key(letters))
    } else if value.len() > VALUE_BYTES {
        Err(OverCap::Value(value.len()))
    } else if total > JOB_BYTES {
        Err(OverCap::Notepad(total))
    } else {
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn keys_are_capped_in_characters_and_values_in_bytes() {
        assert!(check_caps(&"é".repeat(128), &"x".repeat(VALUE_BYTES), 0).is_ok());
        assert!(check_caps(&"k".repeat(129), "", 0).is_err());
        assert!(check_caps("", "v", 0).is_err());
        assert!(check_caps("k", &"é".repeat(VALUE_BYTES / 2 + 1), 0).is_err());
        assert!(check_caps("k", "v", JOB_BYTES - 2).is_ok());
        assert!(check_caps("k", "vv", JOB_BYTES - 2).is_err());
    }
}
