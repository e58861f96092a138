//! Dates and times of day, in the spellings of logs, databases and spreadsheets.
//!
//! A format string for each would be slow and still miss some, so this reads the parts in turn and
//! is lenient about what stands between them. The calendar itself is `jiff_core`'s.

use jiff_core::civil::Date;

use crate::scenario::DateOrder;

const SECOND: i64 = 1_000_000_000;
pub(super) const DAY: i64 = 86_400 * SECOND;

const MONTHS: [&str; 12] = [
    "january",
    "february",
    "march",
    "april",
    "may",
    "june",
    "july",
    "august",
    "september",
    "october",
    "november",
    "december",
];
const WEEKDAYS: [&str; 7] =
    ["monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"];

/// A moment as written, which may still leave the order of day and month open.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) struct Written {
    /// `None` for a time of day alone.
    pub day: Option<Day>,
    /// From midnight, less the offset from UTC if there is one.
    pub nanos: i64,
    pub zone: Zone,
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Day {
    Known(Date),
    /// Such as `01/02/2024` or `01/02/24`.
    Unordered([i16; 3]),
}

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Zone {
    Unstated,
    Offset,
    /// Such as `CST`, which stands for several offsets.
    Abbreviated([u8; 5]),
}

impl Day {
    /// `None` if there is no such date when it is read in this order.
    #[inline]
    pub fn date(self, order: DateOrder) -> Option<Date> {
        match (self, order) {
            (Self::Known(date), _) => Some(date),
            (Self::Unordered([day, month, year]), DateOrder::Day)
            | (Self::Unordered([month, day, year]), DateOrder::Month)
            | (Self::Unordered([year, month, day]), DateOrder::Year) => date(year, month, day),
        }
    }
}

#[inline]
fn date(year: i16, month: i16, day: i16) -> Option<Date> {
    let year = match year {
        0..69 => 2000 + year,
        69..100 => 1900 + year,
        _ => year,
    };
    Date::new(year, month.try_into().ok()?, day.try_into().ok()?).ok()
}

/// Nanoseconds since midnight. A minute can have a leap second.
#[inline]
fn clock(hour: i16, minute: i16, second: i16) -> Option<i64> {
    let seconds = (i64::from(hour) * 60 + i64::from(minute)) * 60 + i64::from(second);
    (minute < 60 && second <= 60).then_some(seconds * SECOND)
}

impl Written {
    #[inline]
    pub fn parse(text: &str) -> Option<Self> {
        Self::parse_iso(text.as_bytes()).or_else(|| Self::parse_any(text))
    }

    /// A shortcut for the usual cell, `2024-03-01T10:00:00.250Z`, whose parts have fixed places.
    #[inline]
    fn parse_iso(text: &[u8]) -> Option<Self> {
        let (start, rest) = text.split_first_chunk::<19>()?;
        if !matches!([4, 7, 10, 13, 16].map(|at| start[at]), [b'-', b'-', b'T' | b' ', b':', b':'])
        {
            return None;
        }
        let pair = |at: usize| match start[at..] {
            [tens @ b'0'..=b'9', ones @ b'0'..=b'9', ..] => {
                Some(i16::from((tens - b'0') * 10 + (ones - b'0')))
            }
            _ => None,
        };
        let day = date(pair(0)? * 100 + pair(2)?, pair(5)?, pair(8)?)?;
        let mut rest = Cursor(rest);
        let nanos =
            clock(pair(11).filter(|&hour| hour < 24)?, pair(14)?, pair(17)?)? + rest.fraction();
        let (zone, offset) = match rest.0 {
            [] => (Zone::Unstated, 0),
            [b'Z'] => (Zone::Offset, 0),
            _ => (Zone::Offset, rest.offset().filter(|_| rest.0.is_empty())?),
        };
        Some(Self { day: Some(Day::Known(day)), nanos: nanos - offset, zone })
    }

    fn parse_any(text: &str) -> Option<Self> {
        let mut cursor = Cursor(text.as_bytes());
        let parts = cursor.date_parts()?;
        Self::from_time_on(cursor, parts, parts[0].is_some())
    }

    /// For a time whose date stands in another cell.
    pub fn parse_time_of_day(text: &str) -> Option<Self> {
        Self::from_time_on(Cursor(text.as_bytes()), [None; 3], true).filter(|_| !text.is_empty())
    }

    fn from_time_on(mut cursor: Cursor, mut parts: [Option<Part>; 3], dated: bool) -> Option<Self> {
        let mut nanos = cursor.time_of_day(dated)?;
        let mut zone = Zone::Unstated;
        while !cursor.skip(b" ").is_empty() {
            if let (None, 4) = (parts[2], cursor.digits_ahead()) {
                // C and Java put the year last: `Fri Mar 1 10:00:00 UTC 2024`.
                parts[2] = Some(Part::Year(cursor.number(4)?));
            } else if let Some(offset) = cursor.offset() {
                (zone, nanos) = (Zone::Offset, nanos.checked_sub(offset)?);
            } else if zone == Zone::Offset
                && matches!(cursor.0, [b'[', .., b']'] | [b'(', .., b')'])
            {
                break;
            } else {
                let named = cursor.zone_name()?;
                zone = if zone == Zone::Offset { zone } else { named };
            }
        }
        let day = match parts {
            [None, ..] => None,
            [first, second, third] => Some(day([first?, second?, third?])?),
        };
        Some(Self { day, nanos, zone })
    }

    /// Nanoseconds since 1970, or since midnight if there is no date.
    #[inline]
    pub fn instant(self, order: DateOrder) -> Option<i64> {
        let Some(day) = self.day else { return Some(self.nanos) };
        let days = i64::from(day.date(order)?.to_unix_epoch_day().day());
        days.checked_mul(86_400 * SECOND)?.checked_add(self.nanos)
    }
}

#[derive(Clone, Copy)]
enum Part {
    Year(i16),
    NamedMonth(i16),
    /// One or two digits.
    Short(i16),
}

fn day(parts: [Part; 3]) -> Option<Day> {
    use Part::{NamedMonth, Short, Year};
    match parts {
        [Year(year), Short(month) | NamedMonth(month), Short(day)]
        | [Short(day), NamedMonth(month), Year(year) | Short(year)]
        | [NamedMonth(month), Short(day), Year(year) | Short(year)] => {
            date(year, month, day).map(Day::Known)
        }
        [Short(first), Short(second), Year(third) | Short(third)] => {
            Some(Day::Unordered([first, second, third]))
        }
        _ => None,
    }
}

/// The text that is still to be read.
#[derive(Clone, Copy)]
struct Cursor<'a>(&'a [u8]);

impl<'a> Cursor<'a> {
    /// Up to three parts, stopping where a time of day begins.
    fn date_parts(&mut self) -> Option<[Option<Part>; 3]> {
        if self.digits_ahead() >= 8 {
            let (year, month, day) = (self.number(4)?, self.number(2)?, self.number(2)?);
            return Some([Part::Year(year), Part::Short(month), Part::Short(day)].map(Some));
        }
        let (mut parts, mut found) = ([None; 3], 0);
        while found < 3 {
            let part = match self.digits_ahead() {
                4 => Some(Part::Year(self.number(4)?)),
                digits @ (1 | 2) if self.0.get(digits) == Some(&b':') => break,
                1 | 2 => Some(Part::Short(self.number(2)?)),
                0 => self.date_word()?,
                _ => return None,
            };
            parts[found] = part;
            found += usize::from(part.is_some());
            while !self.skip(b" ,./-").is_empty() && self.eat_any(&["年", "月", "日"]) {}
        }
        Some(parts)
    }

    /// A month, or nothing for a word that adds nothing: a weekday or the end of `1st`.
    fn date_word(&mut self) -> Option<Option<Part>> {
        let word = self.word();
        let starts = |name: &&str| {
            word.len() >= 3
                && name
                    .as_bytes()
                    .get(..word.len())
                    .is_some_and(|start| start.eq_ignore_ascii_case(word))
        };
        match MONTHS.iter().position(starts) {
            Some(index) => Some(Some(Part::NamedMonth(index as i16 + 1))),
            None => (WEEKDAYS.iter().any(starts) || matches!(word, b"st" | b"nd" | b"rd" | b"th"))
                .then_some(None),
        }
    }

    fn time_of_day(&mut self, after_date: bool) -> Option<i64> {
        if self.skip(b"Tt_: ").is_empty() {
            return after_date.then_some(0);
        }
        let afternoon = self.half_of_day();
        self.skip(b" ");
        let hour = self.number(2)?;
        // The separators must agree: `04:05.2` is how Excel shows minutes, seconds and tenths.
        let pairs = [(":", ":"), (".", "."), ("-", "-"), ("时", "分")];
        let pair = pairs.iter().find(|(first, _)| self.eat_any(&[first]));
        let minute = self.number(2)?;
        let has_seconds = match pair {
            Some((_, second)) => self.eat_any(&[second]) && self.digits_ahead() > 0,
            None => self.digits_ahead() > 0,
        };
        // Alone, `12:30` could as well be minutes and seconds.
        let second = if has_seconds { self.number(2)? } else { after_date.then_some(0)? };
        let fraction = if has_seconds { self.fraction() } else { 0 };
        self.eat_any(&["秒"]);
        let hour = match afternoon.or_else(|| self.half_of_day()) {
            Some(afternoon) if hour <= 12 => hour % 12 + if afternoon { 12 } else { 0 },
            Some(false) => return None,
            _ => hour,
        };
        (hour <= 24 || !after_date).then_some(clock(hour, minute, second)? + fraction)
    }

    /// Whether it is afternoon, if the text says.
    fn half_of_day(&mut self) -> Option<bool> {
        if matches!(self.0, [] | [b'0'..=b'9' | b'Z' | b'+', ..]) {
            return None;
        }
        while self.eat_any(&[" ", "\u{a0}", "\u{202f}"]) {}
        (self.eat_any(&["AM", "am", "a.m.", "上午"]).then_some(false))
            .or_else(|| self.eat_any(&["PM", "pm", "p.m.", "下午"]).then_some(true))
    }

    fn fraction(&mut self) -> i64 {
        if let [b'.' | b',' | b':', b'0'..=b'9', ..] = self.0 {
            self.0 = &self.0[1..];
        }
        let digits = self.take(self.digits_ahead());
        (0..9).fold(0, |nanos, place| {
            nanos * 10 + digits.get(place).map_or(0, |digit| i64::from(digit - b'0'))
        })
    }

    /// `+08:00`, `-0500` or `+8`, in nanoseconds.
    fn offset(&mut self) -> Option<i64> {
        let [sign @ (b'+' | b'-'), b'0'..=b'9', ..] = self.0 else { return None };
        let mut ahead = Self(&self.0[1..]);
        let hours = ahead.number(2).filter(|&hours| hours <= 18)?;
        let minutes =
            if ahead.eat_any(&[":"]) || ahead.digits_ahead() > 0 { ahead.number(2)? } else { 0 };
        *self = ahead;
        Some(i64::from(hours * 60 + minutes) * 60 * if *sign == b'-' { -SECOND } else { SECOND })
    }

    fn zone_name(&mut self) -> Option<Zone> {
        match self.word() {
            b"Z" | b"z" | b"UTC" | b"GMT" | b"utc" => Some(Zone::Offset),
            word if (3..=5).contains(&word.len()) && word.iter().all(u8::is_ascii_uppercase) => {
                Some(Zone::Abbreviated(std::array::from_fn(|i| word.get(i).copied().unwrap_or(0))))
            }
            _ => None,
        }
    }

    /// A number of one to `most` digits.
    #[inline]
    fn number(&mut self, most: usize) -> Option<i16> {
        let digits =
            self.take(self.0.iter().take(most).take_while(|byte| byte.is_ascii_digit()).count());
        (!digits.is_empty())
            .then(|| digits.iter().fold(0, |number, digit| number * 10 + i16::from(digit - b'0')))
    }

    #[inline]
    fn digits_ahead(&self) -> usize {
        self.0.iter().take_while(|byte| byte.is_ascii_digit()).count()
    }

    fn word(&mut self) -> &'a [u8] {
        self.take(self.0.iter().take_while(|byte| byte.is_ascii_alphabetic()).count())
    }

    /// Skips any of these bytes, and returns what is left.
    #[inline]
    fn skip(&mut self, bytes: &[u8]) -> &'a [u8] {
        self.take(
            self.0.iter().take_while(|byte| bytes.iter().any(|skipped| skipped == *byte)).count(),
        );
        self.0
    }

    #[inline]
    fn eat_any(&mut self, texts: &[&str]) -> bool {
        let rest = texts.iter().find_map(|text| self.0.strip_prefix(text.as_bytes()));
        self.0 = rest.unwrap_or(self.0);
        rest.is_some()
    }

    #[inline]
    fn take(&mut self, count: usize) -> &'a [u8] {
        let taken;
        (taken, self.0) = self.0.split_at(count);
        taken
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn instant(text: &str, order: DateOrder) -> Option<i64> {
        assert_eq!(
            Written::parse(text),
            Written::parse_any(text),
            "the shortcut differs on {text}"
        );
        Written::parse(text)?.instant(order)
    }

    #[test]
    fn usual_spellings_give_the_same_instant() {
        let cases = [
            "2024-03-01T15:04:05.250",
            "2024-03-01T15:04:05.250000000000Z",
            "2024-03-01 15:04:05,25",
            "2024-03-01 15:04:05:250",
            "2024-03-01T23:04:05.25+08:00[Asia/Shanghai]",
            "2024-03-01 10:04:05.25 -0500 EST",
            "2024-03-01 16:04:05.25+01",
            "2024-03-01T11:34:05.25-03:30",
            "2024-03-01 03:04:05.25 PM",
            "2024-03-01-15.04.05.250000",
            "20240301T150405.25Z",
            "20240301150405250",
            "2024/3/1 15:04:05.25",
            "2024/3/1 下午3:04:05.25",
            "2024年3月1日 15时04分05.25秒",
            "01.03.2024, 15:04:05,25",
            "1/3/24 3:04:05.25\u{202f}PM",
            "01-MAR-24 03.04.05.250000 PM",
            "01/Mar/2024:15:04:05.25 +0000",
            "Fri, 1 Mar 2024 15:04:05.25 GMT",
            "Fri Mar  1 15:04:05.25 UTC 2024",
            "Fri Mar 01 2024 23:04:05.25 GMT+0800 (China Standard Time)",
            "March 1st, 2024 3:04:05.25 pm",
        ];
        // `date -d 2024-03-01T15:04:05.25Z +%s%N`
        let expected = 1_709_305_445_250_000_000;
        for text in cases {
            assert_eq!(instant(text, DateOrder::Day), Some(expected), "{text}");
        }
    }

    #[test]
    fn parts_may_be_left_out() {
        let cases = [
            ("1970-01-02", DAY),
            ("1970-01-01 00:01", 60 * SECOND),
            ("1/2/1970 12:00 AM", DAY),
            ("1/1/1970 12:00 PM", DAY / 2),
            ("0:00:01.5", 3 * SECOND / 2),
        ];
        for (text, expected) in cases {
            assert_eq!(instant(text, DateOrder::Month), Some(expected), "{text}");
        }
    }

    #[test]
    fn what_is_no_moment_is_refused() {
        let cases = [
            "",
            "Total",
            "12:30",
            "04:05.2",
            "2024-03",
            "2023-02-29",
            "2024-03-01 25:00",
            "2024-03-01 10:60",
            "2024-03-01 13:00 AM",
            "2024-03-01 10:00 or so",
            "Mar 1 10:00:00",
            "9999-01-01",
            "13/13/2024",
        ];
        for text in cases {
            assert_eq!(instant(text, DateOrder::Day), None, "{text}");
        }
    }
}
