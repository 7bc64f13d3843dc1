//! SHA-256 of bytes, and of JSON whatever the order of its keys.

use serde_json::Value;
use sha2::{Digest, Sha256};

pub fn sha256(bytes: impl AsRef<[u8]>) -> String {
    hex::encode(Sha256::digest(bytes.as_ref()))
}

pub fn of_json(mut value: Value) -> String {
    value.sort_all_objects();
    sha256(value.to_string())
}
