//! Selector text under construction, with no more brackets than a reader needs.

use std::fmt;

#[derive(Clone, Debug, PartialEq)]
pub(super) enum Phrase {
    Term(String),
    All(Vec<Phrase>),
    Any(Vec<Phrase>),
}

impl Phrase {
    pub const TRUE: Self = Self::All(Vec::new());
    pub const FALSE: Self = Self::Any(Vec::new());

    pub fn all(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts.into_iter().flat_map(|part| match part {
            Self::All(inner) => inner,
            other => vec![other],
        });
        Self::join(parts.collect(), Self::FALSE, Self::All)
    }

    pub fn any(parts: impl IntoIterator<Item = Self>) -> Self {
        let parts = parts.into_iter().flat_map(|part| match part {
            Self::Any(inner) => inner,
            other => vec![other],
        });
        Self::join(parts.collect(), Self::TRUE, Self::Any)
    }

    fn join(mut parts: Vec<Self>, decisive: Self, wrap: fn(Vec<Self>) -> Self) -> Self {
        parts.dedup();
        if parts.contains(&decisive) {
            decisive
        } else if parts.len() == 1 {
            parts.remove(0)
        } else {
            wrap(parts)
        }
    }

    /// About how many bytes it takes to write.
    pub fn length(&self) -> usize {
        match self {
            Self::Term(text) => text.len(),
            Self::All(parts) | Self::Any(parts) => parts.iter().map(|part| part.length() + 5).sum(),
        }
    }
}

impl fmt::Display for Phrase {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        let (parts, joint, empty) = match self {
            Self::Term(text) => return f.write_str(text),
            Self::All(parts) => (parts, " AND ", "TRUE"),
            Self::Any(parts) => (parts, " OR ", "FALSE"),
        };
        if parts.is_empty() {
            return f.write_str(empty);
        }
        for (index, part) in parts.iter().enumerate() {
            f.write_str(if index == 0 { "" } else { joint })?;
            match part {
                Self::Term(text) => f.write_str(text)?,
                nested => write!(f, "({nested})")?,
            }
        }
        Ok(())
    }
}

/// Makes a [`Phrase::Term`] as `format!` makes a string.
macro_rules! term {
    ($($arguments:tt)*) => { Phrase::Term(format!($($arguments)*)) };
}
pub(super) use term;
