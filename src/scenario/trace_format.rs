//! The keys that settle how a trace is written, and how large its parts may be.

use encoding_rs::Encoding;

/// What is `None` is worked out from the file.
#[derive(Clone, Copy, Debug, Default, PartialEq)]
pub(crate) struct TraceFormat {
    pub encoding: Option<&'static Encoding>,
    pub delimiter: Option<u8>,
    pub decimal: Option<DecimalMark>,
    pub date_order: Option<DateOrder>,
    pub time_unit: Option<TimeUnit>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DecimalMark {
    Point,
    Comma,
}

impl DecimalMark {
    pub const fn byte(self) -> u8 {
        match self {
            Self::Point => b'.',
            Self::Comma => b',',
        }
    }

    pub const fn other(self) -> Self {
        match self {
            Self::Point => Self::Comma,
            Self::Comma => Self::Point,
        }
    }
}

/// Which part of a date such as `01/02/03` comes first.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum DateOrder {
    Day,
    Month,
    Year,
}

/// What the numbers in a time column count.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum TimeUnit {
    Days,
    Seconds,
    Millis,
    Micros,
    Nanos,
}

/// Ceilings on the memory that reading a trace takes.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct TraceLimits {
    pub line_bytes: u64,
    pub columns: u64,
    /// Cells held back to sort rows that are out of order.
    pub unsorted_cells: u64,
}

impl Default for TraceLimits {
    fn default() -> Self {
        Self { line_bytes: 1 << 20, columns: 1000, unsorted_cells: 10_000_000 }
    }
}
