//! A digest in place of a secret, so that settings can be compared and stored without their secrets.

use serde_json::Value;

use super::sha256;
use crate::syntax::config_path::ConfigPath;
use crate::syntax::loose;
use crate::text::inline::visit_inline;
use crate::text::secret::MASK;

const DIGEST: &str = "secret-sha256:";
const DIGEST_DIGITS: usize = 64;

pub fn digest_of(secret: &str) -> String {
    format!("{DIGEST}{}", sha256(secret))
}

/// The value at a stored path, with each secret in it replaced.
pub fn seal(path: &str, mut value: Value) -> Value {
    visit_inline(
        &mut value,
        &mut ConfigPath::from_stored(path)
            .texts()
            .into_iter()
            .map(Into::into)
            .collect(),
        &mut |_, secret| {
            if !loose::show(secret).starts_with(DIGEST) {
                *secret = digest_of(&loose::show(secret)).into();
            }
        },
    );
    value
}

/// The text with the mask in place of each digest, from which a weak secret could be guessed.
pub fn without_digests(text: &str) -> String {
    let mut parts = text.split(DIGEST);
    let first = parts.next().unwrap_or_default().to_owned();
    parts.fold(first, |shown, part| {
        shown + MASK + part.get(DIGEST_DIGITS..).unwrap_or_default()
    })
}
