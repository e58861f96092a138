//! The readings of the language.

use std::fmt;
use std::str::FromStr;

use crate::{Error, Result};

/// Whose reading of the selector language applies.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Dialect {
    /// Jakarta Messaging, section 3.8.1.
    #[default]
    Jms,
    /// ActiveMQ Classic.
    ActiveMq,
}

impl Dialect {
    pub(crate) fn other(self) -> Self {
        match self {
            Self::Jms => Self::ActiveMq,
            Self::ActiveMq => Self::Jms,
        }
    }
}

impl fmt::Display for Dialect {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Jms => "jms",
            Self::ActiveMq => "activemq",
        })
    }
}

impl FromStr for Dialect {
    type Err = Error;

    fn from_str(name: &str) -> Result<Self> {
        match name.to_ascii_lowercase().as_str() {
            "jms" => Ok(Self::Jms),
            "activemq" => Ok(Self::ActiveMq),
            _ => Err(Error::bad_input(format!("a dialect is `jms` or `activemq`, not `{name}`"))),
        }
    }
}
