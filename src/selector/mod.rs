//! The JMS message selector language.

mod value;

pub(crate) use value::{Schema, Slot, Value};

/// A parsed selector.
#[derive(Clone, Debug)]
pub struct Selector {}

/// Whose reading of the selector language applies.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    /// Jakarta Messaging, section 3.8.1.
    Jms,
    /// ActiveMQ Classic.
    ActiveMq,
}
