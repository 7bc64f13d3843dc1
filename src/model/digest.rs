//! SHA-256 of bytes, and of JSON whatever the order of its keys; and a quick key for use in memory.

use serde_json::Value;
use sha2::{Digest, Sha256};
use std::hash::{BuildHasher, BuildHasherDefault, DefaultHasher, Hash};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes.as_ref()))
}

pub fn of_json(mut value: Value) -> String {
    value.sort_all_objects();
    sha256(value.to_string())
}

/// Names a row or a text across refreshes. Another build may give another key, so it is never stored.
pub fn key_of(parts: impl Hash) -> u64 {
    BuildHasherDefault::<DefaultHasher>::default().hash_one(parts)
}
