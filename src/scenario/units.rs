//! Durations, rates and sizes, to and from the way that a scenario writes them.

use crate::engine::Span;

const SECOND: f64 = 1e9;
const DAY: f64 = 86_400.0 * SECOND;
const KIB: f64 = 1024.0;

/// The spellings of a unit, the usual one first, and its size in nanoseconds or bytes.
type Unit = (&'static [&'static str], f64);

const TIME_UNITS: &[Unit] = &[
    (&["ns", "nanosecond", "nanoseconds"], 1.0),
    (&["us", "µs", "μs", "usec", "microsecond", "microseconds"], 1e3),
    (&["ms", "msec", "millis", "millisecond", "milliseconds"], 1e6),
    (&["s", "sec", "secs", "second", "seconds"], SECOND),
    (&["min", "m", "mins", "minute", "minutes"], 60.0 * SECOND),
    (&["h", "hr", "hrs", "hour", "hours"], 3600.0 * SECOND),
    (&["d", "day", "days"], DAY),
    (&["y", "year", "years"], 365.0 * DAY),
];

const SIZE_UNITS: &[Unit] = &[
    (&["B", "byte", "bytes"], 1.0),
    (&["kB"], 1e3),
    (&["KiB"], KIB),
    (&["MB"], 1e6),
    (&["MiB"], KIB * KIB),
    (&["GB"], 1e9),
    (&["GiB"], KIB * KIB * KIB),
    (&["TB"], 1e12),
    (&["TiB"], KIB * KIB * KIB * KIB),
];

const COUNT_UNITS: &[Unit] =
    &[(&["", "msg", "msgs", "messages"], 1.0), (&["k"], 1e3), (&["M"], 1e6)];

/// A kind of figure that carries a unit.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Quantity {
    /// In nanoseconds.
    Duration,
    /// In messages a second.
    Rate,
    /// In bytes.
    Size,
}

impl Quantity {
    /// The finite figure that `text` states, which may be negative.
    pub fn parse(self, text: &str) -> Option<f64> {
        let figure = match self {
            Self::Duration => with_unit(text, TIME_UNITS)?,
            Self::Size => with_unit(text, SIZE_UNITS)?,
            Self::Rate => {
                let (count, period) = text.split_once('/')?;
                let period = worth(period, TIME_UNITS).or_else(|| with_unit(period, TIME_UNITS))?;
                with_unit(count, COUNT_UNITS)? * SECOND / period
            }
        };
        figure.is_finite().then_some(figure)
    }

    /// The shortest text that [`Self::parse`] reads as `figure`, to nine decimals.
    pub fn format(self, figure: f64) -> String {
        match self {
            Self::Duration if figure == 0.0 => "0s".to_owned(),
            Self::Duration => shortest(figure, TIME_UNITS),
            Self::Size => shortest(figure, SIZE_UNITS),
            Self::Rate => shortest(figure, COUNT_UNITS) + "/s",
        }
    }

    pub(super) fn noun(self) -> &'static str {
        match self {
            Self::Duration => "a duration",
            Self::Rate => "a rate",
            Self::Size => "a size",
        }
    }

    pub(super) fn examples(self) -> &'static [&'static str] {
        match self {
            Self::Duration => &["250us", "10ms", "1.5s", "5min", "2h"],
            Self::Rate => &["400/s", "5k/s", "30/min"],
            Self::Size => &["512B", "1KiB", "64MB"],
        }
    }

    /// Far above real use, and far enough below 2^64 that sums do not overflow.
    pub(super) fn ceiling(self) -> f64 {
        match self {
            Self::Duration => 36_500.0 * DAY,
            Self::Rate => 1e9,
            Self::Size => 1e15,
        }
    }
}

/// A duration as a scenario writes it.
pub(crate) fn format_duration(span: Span) -> String {
    Quantity::Duration.format(span.as_nanos() as f64)
}

fn with_unit(text: &str, units: &[Unit]) -> Option<f64> {
    let number = text.trim_end_matches(|letter: char| !letter.is_ascii_digit() && letter != '.');
    let figure: f64 = number.trim().replace('_', "").parse().ok()?;
    Some(figure * worth(&text[number.len()..], units)?)
}

fn worth(unit: &str, units: &[Unit]) -> Option<f64> {
    let is_meant = |spelling: &&str| spelling.eq_ignore_ascii_case(unit.trim());
    units.iter().find(|(spellings, _)| spellings.iter().any(is_meant)).map(|&(_, worth)| worth)
}

fn shortest(figure: f64, units: &[Unit]) -> String {
    let digits = |worth: f64| ((figure / worth * 1e9).round() / 1e9).to_string();
    let (spellings, worth) = units
        .iter()
        .rev()
        .filter(|&&(_, worth)| worth <= figure)
        .min_by_key(|&&(_, worth)| digits(worth).replace('.', "").len())
        .unwrap_or(&units[0]);
    digits(*worth) + spellings[0]
}

#[cfg(test)]
mod tests {
    use super::Quantity::{Duration, Rate, Size};

    #[test]
    fn reads_units_as_people_write_them() {
        let cases = [
            (Duration, "250us", 250e3),
            (Duration, "10 ms", 10e6),
            (Duration, "10\u{a0}MS ", 10e6),
            (Duration, "10µs", 10e3),
            (Duration, "10μs", 10e3),
            (Duration, "1e3s", 1e12),
            (Duration, "2 hours", 7200e9),
            (Rate, "5k/s", 5000.0),
            (Rate, "30 / min", 0.5),
            (Rate, "1_000 msg/sec", 1000.0),
            (Rate, "1/10s", 0.1),
            (Size, "1kb", 1000.0),
            (Size, "1.5 KiB", 1536.0),
            (Size, "64MB", 64e6),
        ];
        for (quantity, text, expected) in cases {
            assert_eq!(quantity.parse(text), Some(expected), "{text}");
        }
    }

    #[test]
    fn refuses_what_has_no_clear_meaning() {
        for text in ["", "10", "ms", "1,5s", "NaNs", "infs", "1e999s", "1/0s", "1,000/s", "1K"] {
            for quantity in [Duration, Rate, Size] {
                assert_eq!(quantity.parse(text), None, "{text}");
            }
        }
    }

    #[test]
    fn writes_what_it_reads() {
        let cases = [
            (Duration, ["0s", "30ns", "3.5us", "100ms", "1.5s", "100s", "2h"].as_slice()),
            (Rate, &["0.5/s", "400/s", "5k/s", "12.5k/s", "2M/s"]),
            (Size, &["0B", "512B", "1KiB", "73KiB", "64MB", "100GiB"]),
        ];
        for (quantity, texts) in cases {
            for text in texts {
                assert_eq!(quantity.format(quantity.parse(text).unwrap()), *text);
            }
        }
    }
}
