//! What an unquoted or tagged scalar means in YAML 1.1.

use serde_json::Value;

/// PyYAML takes `2026-02-30` for a date, and then fails on it.
pub(super) fn is_impossible_date(text: &str) -> bool {
    let Some((date, rest)) = text.split_at_checked(10) else {
        return false;
    };
    let shaped = date.bytes().enumerate().all(|(at, byte)| {
        if at == 4 || at == 7 {
            byte == b'-'
        } else {
            byte.is_ascii_digit()
        }
    });
    let is_stamp =
        rest.is_empty() || rest.starts_with(['T', 't', ' ']) && rest.matches(':').count() >= 2;
    shaped && is_stamp && date.parse::<jiff::civil::Date>().is_err()
}

pub(super) fn is_zero_led(text: &str) -> bool {
    matches!(
        text.trim_start_matches(['+', '-']).as_bytes(),
        [b'0', b'0'..=b'9', ..]
    )
}

/// The value of an unquoted scalar.
pub fn resolve(text: &str) -> Value {
    match text {
        "" | "~" | "null" | "Null" | "NULL" => Value::Null,
        "true" | "True" | "TRUE" | "yes" | "Yes" | "YES" | "on" | "On" | "ON" => true.into(),
        "false" | "False" | "FALSE" | "no" | "No" | "NO" | "off" | "Off" | "OFF" => false.into(),
        _ => number(text).unwrap_or_else(|| text.into()),
    }
}

/// The value of an unquoted scalar that is only text to PyYAML.
pub(super) fn resolve_only_in_ruamel(text: &str) -> Option<Value> {
    match text {
        "y" | "Y" => return Some(true.into()),
        "n" | "N" => return Some(false.into()),
        _ => {}
    }
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    let has_exponent =
        unsigned.starts_with(|first: char| first.is_ascii_digit()) && text.contains(['e', 'E']);
    if !has_exponent || number(text).is_some() {
        return None;
    }
    serde_json::Number::from_f64(text.replace('_', "").parse().ok()?).map(Value::Number)
}

/// The value of a scalar with a type tag, which admits spellings that a bare one does not. Hermes 0.22 itself
/// rewrites `0755` as `!!int '0o755'`.
pub(super) fn resolve_tagged(text: &str, tag: &str) -> Option<Value> {
    match tag {
        "int" => number(&text.replacen("0o", "0", 1)).filter(|value| !value.is_f64()),
        "float" => {
            let decimal = text.replace('_', "").parse().ok();
            serde_json::Number::from_f64(decimal.or_else(|| number(text)?.as_f64())?)
                .map(Value::Number)
        }
        "bool" => Some(resolve(&text.to_lowercase())).filter(Value::is_boolean),
        _ => Some(Value::Null),
    }
}

fn number(text: &str) -> Option<Value> {
    let unsigned = text.strip_prefix(['+', '-']).unwrap_or(text);
    if !unsigned.starts_with(|letter: char| letter.is_ascii_digit()) && !text.starts_with('.')
        || unsigned[1..].starts_with(['+', '-'])
    {
        return None;
    }
    let digits = unsigned.replace('_', "");
    let sign = if text.starts_with('-') { -1 } else { 1 };
    if let Some((whole, fraction)) = digits
        .split_once('.')
        .filter(|(whole, _)| whole.contains(':'))
    {
        // Base 60, where a float may start with a zero and an integer may not.
        let whole =
            number(&format!("1{whole}")).and(whole.split(':').try_fold(0.0, |sum, part| {
                Some(sum * 60.0 + part.parse::<f64>().ok()?)
            }))?;
        if fraction.contains(['e', 'E']) {
            return None;
        }
        let fraction: f64 = format!("0.{fraction}").parse().ok()?;
        return Some(((whole + fraction) * sign as f64).into());
    }
    if digits.contains('.') {
        // PyYAML wants a sign on an exponent.
        let exponent_signed = digits
            .split_once(['e', 'E'])
            .is_none_or(|(_, power)| power.starts_with(['+', '-']));
        return digits
            .parse::<f64>()
            .ok()
            .filter(|float| exponent_signed && float.is_finite())
            .map(|float| (float * sign as f64).into());
    }
    let radix = |digits: &str, radix| {
        if digits.starts_with(['+', '-']) {
            None
        } else {
            i128::from_str_radix(digits, radix).ok()
        }
    };
    let whole = if let Some(hex) = digits.strip_prefix("0x") {
        radix(hex, 16)?
    } else if let Some(binary) = digits.strip_prefix("0b") {
        radix(binary, 2)?
    } else if digits.starts_with('0') {
        radix(&digits, 8)?
    } else {
        let mut parts = digits.split(':');
        let first = radix(parts.next()?, 10)?;
        parts.try_fold(first, |sum, part| {
            let sixtieths = radix(part, 10).filter(|value| *value < 60 && part.len() <= 2)?;
            sum.checked_mul(60)?.checked_add(sixtieths)
        })?
    };
    serde_json::Number::from_i128(whole * sign).map(Value::Number)
}
