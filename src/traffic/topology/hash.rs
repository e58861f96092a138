//! `assign = "hash"`: a hash of a combination of values that applications can repeat.
use crate::selector::Value;

/// The reversed polynomial of the CRC-32 that zlib and `java.util.zip` compute.
const CRC_POLYNOMIAL: u32 = 0xedb8_8320;

/// The CRC-32 of the values as text, joined by commas.
pub(super) fn hash(values: &[&Value]) -> u32 {
    let texts: Vec<String> = values.iter().map(|value| plain(value).unwrap_or_default()).collect();
    let mut crc = u32::MAX;
    for byte in texts.join(",").bytes() {
        crc ^= u32::from(byte);
        for _ in 0..8 {
            crc = (crc >> 1) ^ ((crc & 1) * CRC_POLYNOMIAL);
        }
    }
    !crc
}

/// A value as text, without quotes. `None` if it is missing.
pub(crate) fn plain(value: &Value) -> Option<String> {
    match value {
        Value::Null => None,
        Value::Bool(flag) => Some(flag.to_string()),
        Value::Text(text) => Some(text.to_string()),
        number => Some(number.to_string()),
    }
}
