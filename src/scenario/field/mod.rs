//! Typed, checked access to a value of the tree. Every refusal names the key and points there.

mod table;

use std::fmt::{Debug, Display};
use std::ops::RangeInclusive;

pub(super) use self::table::{Fields, Named, defaults};
use super::shape::{Homes, Worded};
use super::tree::{Data, Node};
use super::units::Quantity;
use crate::engine::{SimTime, Span};
use crate::text::{folded, listed, nearest};
use crate::{Error, Result};

/// The largest count in a setting; twice this still fits 32 bits.
pub(super) const MAX_COUNT: u32 = i32::MAX as u32;
/// The largest number in a setting. It is short of the largest float, so that the difference of two
/// is finite too.
pub(crate) const MAX_NUMBER: f64 = 1e300;
/// The largest message or thread, small enough to be multiplied by their number.
const MAX_SMALL_BYTES: u64 = 2 << 30;
/// An error does not repeat a text that is longer than this, which would not fit its line.
const MAX_QUOTED_BYTES: usize = 60;

/// A value, and the key that its errors name.
#[derive(Clone, Copy, Debug)]
pub(super) struct Field<'a> {
    pub key: &'a str,
    pub node: &'a Node,
    /// Passed down to every table within this value.
    pub homes: Homes,
}

impl<'a> Field<'a> {
    /// A value that is not read as a section. For one that is, use `top_level::field`.
    pub fn plain(key: &'a str, node: &'a Node) -> Self {
        Self { key, node, homes: &[] }
    }

    pub fn error(self, message: impl Into<String>) -> Error {
        self.node.origin.error(message)
    }

    /// An error that points at the key, and not at its value.
    pub fn key_error(self, message: impl Into<String>) -> Error {
        self.node.key_origin.error(message)
    }

    /// "`count` must be `what`, not 0".
    pub fn must_be(self, what: impl Display) -> Error {
        let found = match &self.node.data {
            Data::List(items) if items.is_empty() => "an empty list".to_owned(),
            Data::List(items) => format!("a list of {}", items.len()),
            Data::Table(_) => "a table".to_owned(),
            Data::Text(text) if text.len() > MAX_QUOTED_BYTES => "a long text".to_owned(),
            Data::Text(text) => format!("{text:?}"),
            Data::Number(number) => format!("{number:?}"),
            Data::Whole(whole) => whole.to_string(),
            Data::Flag(flag) => flag.to_string(),
        };
        self.error(format!("`{}` must be {what}, not {found}", self.key))
    }

    pub fn text(self) -> Result<&'a str> {
        self.node.as_text().ok_or_else(|| self.must_be("text in quotes"))
    }

    pub fn name(self) -> Result<&'a str> {
        let name = self.text()?;
        if name.trim().is_empty() { Err(self.must_be("a name")) } else { Ok(name) }
    }

    pub fn flag(self) -> Result<bool> {
        match &self.node.data {
            Data::Flag(flag) => Ok(*flag),
            _ if self.is_word("true") => Ok(true),
            _ if self.is_word("false") => Ok(false),
            _ => Err(self.must_be("true or false")),
        }
    }

    pub fn is_word(self, word: &str) -> bool {
        self.node.as_text().is_some_and(|text| folded(text) == folded(word))
    }

    pub fn word<T: Worded>(self) -> Result<T> {
        Ok(T::MEANINGS[self.position_among(T::WORDS)?])
    }

    fn position_among(self, words: &[&str]) -> Result<usize> {
        if let Some(position) = words.iter().position(|word| self.is_word(word)) {
            return Ok(position);
        }
        let error = self.must_be(format!("one of {}", listed(words)));
        if let Some(text) = self.node.as_text()
            && let Some(meant) = nearest(text, words.iter().copied())
        {
            return Err(error.help(format!("did you mean `{meant}`?")));
        }
        Err(error)
    }

    pub fn whole<T>(self, range: RangeInclusive<T>) -> Result<T>
    where
        T: Copy + Into<i128> + TryFrom<i128, Error: Debug>,
    {
        let whole = self.whole_between((*range.start()).into(), (*range.end()).into())?;
        Ok(T::try_from(whole).expect("it lies between two values of this type"))
    }

    fn whole_between(self, min: i128, max: i128) -> Result<i128> {
        let whole = match &self.node.data {
            Data::Whole(whole) => i128::from(*whole),
            Data::Number(number) if number.fract() == 0.0 => *number as i128,
            // TOML's own integers end at 2^63, and seeds do not.
            Data::Text(text) if let Ok(whole) = text.trim().parse() => whole,
            _ => return Err(self.must_be("a whole number")),
        };
        if whole < min {
            Err(self.must_be(format!("at least {min}")))
        } else if whole > max {
            Err(self.must_be(format!("at most {max}")))
        } else {
            Ok(whole)
        }
    }

    /// A whole number from 0.
    pub fn count(self) -> Result<u32> {
        self.whole(0..=MAX_COUNT)
    }

    /// A whole number from 1.
    pub fn positive_count(self) -> Result<u32> {
        self.whole(1..=MAX_COUNT)
    }

    /// A whole number from 1 that may pass 32 bits, as a number of messages may.
    pub fn positive_total(self) -> Result<u64> {
        self.whole(1..=u64::MAX)
    }

    pub fn number(self) -> Result<f64> {
        let number = match &self.node.data {
            Data::Whole(whole) => *whole as f64,
            Data::Number(number) => *number,
            Data::Text(text) if let Ok(number) = text.trim().parse() => number,
            _ => return Err(self.must_be("a number")),
        };
        if number.abs() <= MAX_NUMBER {
            return Ok(number);
        }
        Err(self.must_be(format!("a finite number within ±{MAX_NUMBER:e}")))
    }

    pub fn number_in(self, range: RangeInclusive<f64>) -> Result<f64> {
        let number = self.number()?;
        if range.contains(&number) {
            Ok(number)
        } else {
            Err(self.must_be(format!("from {} to {}", range.start(), range.end())))
        }
    }

    pub fn share(self) -> Result<f64> {
        self.number_in(0.0..=1.0)
    }

    /// A figure with its unit. Zero needs none.
    pub fn figure(self, quantity: Quantity) -> Result<f64> {
        let figure = match &self.node.data {
            Data::Whole(0) => 0.0,
            Data::Text(text) if text.trim() == "0" => 0.0,
            Data::Text(text) if let Some(figure) = quantity.parse(text) => figure,
            _ => {
                let error = self.must_be(format!("{} with its unit", quantity.noun()));
                let examples = quantity.examples().join("\", \"");
                return Err(error.help(format!("for example \"{examples}\"")));
            }
        };
        if figure < 0.0 {
            Err(self.must_be("zero or more"))
        } else if figure > quantity.ceiling() {
            Err(self.must_be(format!("at most {}", quantity.format(quantity.ceiling()))))
        } else {
            Ok(figure)
        }
    }

    /// At least one nanosecond or byte.
    pub fn positive_figure(self, quantity: Quantity) -> Result<f64> {
        let figure = self.figure(quantity)?;
        if figure < 1.0 { Err(self.must_be("more than zero")) } else { Ok(figure) }
    }

    pub fn span(self) -> Result<Span> {
        self.figure(Quantity::Duration).map(Span::from_nanos_f64)
    }

    pub fn positive_span(self) -> Result<Span> {
        self.positive_figure(Quantity::Duration).map(Span::from_nanos_f64)
    }

    pub fn instant(self) -> Result<SimTime> {
        Ok(SimTime::START + self.span()?)
    }

    pub fn bytes(self) -> Result<u64> {
        Ok(self.figure(Quantity::Size)?.round() as u64)
    }

    pub fn positive_bytes(self) -> Result<u64> {
        Ok(self.positive_figure(Quantity::Size)?.round() as u64)
    }

    /// The size of one message or thread.
    pub fn small_bytes(self) -> Result<u64> {
        let bytes = self.bytes()?;
        if bytes > MAX_SMALL_BYTES { Err(self.must_be("at most 2GiB")) } else { Ok(bytes) }
    }

    /// `None` for `"unlimited"`, else what `read` makes of it.
    pub fn limit<T>(self, read: impl FnOnce(Self) -> Result<T>) -> Result<Option<T>> {
        if self.is_word("unlimited") {
            return Ok(None);
        }
        match read(self) {
            Ok(limit) => Ok(Some(limit)),
            Err(error) => Err(error.help("for no limit, write \"unlimited\"")),
        }
    }

    pub fn list(self) -> Result<Vec<Self>> {
        match &self.node.data {
            Data::List(items) => Ok(items.iter().map(|node| Self { node, ..self }).collect()),
            _ => Err(self.must_be("a list in square brackets")),
        }
    }

    /// The items of a list, which must not be empty.
    pub fn filled_items(self) -> Result<Vec<Self>> {
        let items = self.list()?;
        if items.is_empty() { Err(self.must_be("a list of at least one value")) } else { Ok(items) }
    }

    /// Reads each item of a list, which must not be empty.
    pub fn filled_list<T>(self, read: impl FnMut(Self) -> Result<T>) -> Result<Vec<T>> {
        self.filled_items()?.into_iter().map(read).collect()
    }

    /// The items of a list; a lone text counts as a list of one.
    pub fn one_or_more(self) -> Result<Vec<Self>> {
        if self.node.as_text().is_some() { Ok(vec![self]) } else { self.list() }
    }

    /// `[LOW, HIGH]`, in that order.
    pub fn bounds<T: PartialOrd>(self, read: impl Fn(Self) -> Result<T>) -> Result<(T, T)> {
        let [low, high] = self.node.items() else {
            return Err(self.must_be("a pair such as [LOW, HIGH]"));
        };
        let low = read(Self { node: low, ..self })?;
        let high = read(Self { node: high, ..self })?;
        if low > high {
            return Err(self.error(format!("`{}` must have its lower end first", self.key)));
        }
        Ok((low, high))
    }

    /// The entries of a table whose keys the user chooses.
    pub fn entries(self) -> Result<impl Iterator<Item = Self>> {
        let Some(table) = self.node.as_table() else { return Err(self.must_be("a table")) };
        Ok(table.iter().map(move |(key, node)| Self { key, node, ..self }))
    }
}
