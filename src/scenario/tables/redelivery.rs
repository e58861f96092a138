//! What follows a failure: a destination's settings, and a consumer's own over them.

use super::broker::{BACKOFF, Backoff, DestinationSettings, Redelivery, backoff_factor};
use super::session::Ack;
use crate::Result;
use crate::engine::Span;
use crate::scenario::declare::table;
use crate::scenario::field::{Field, Fields};
use crate::scenario::shape::Shape::{Limit, Table, Whole, Word};
use crate::scenario::shape::{DURATION, Worded};

/// How one consumer's failures on one destination are retried.
#[derive(Clone, Copy, Debug, PartialEq)]
pub(crate) struct RedeliveryPolicy {
    pub by: Redelivery,
    pub max: Option<u32>,
    pub delay: Span,
    pub backoff: Backoff,
}

impl RedeliveryPolicy {
    /// The wait of a failed message that has had this many `redeliveries`, or `None` if it has had
    /// its last try.
    pub fn delay_before(&self, redeliveries: u32) -> Option<Span> {
        if self.max.is_some_and(|max| redeliveries >= max) {
            return None;
        }
        let delay = self.delay.scaled(self.backoff.factor.powf(redeliveries.into()));
        Some(delay.min(self.backoff.max.unwrap_or(Span::FOREVER)))
    }
}

table! {
    /// The redelivery keys of a consumer. `None` leaves one to the destination.
    #[derive(Clone, Copy, Debug, Default)]
    pub(crate) struct OwnRedelivery {}

    pub(super) fn read(fields: Fields, ack: Ack);

    pub(super) static OWN_REDELIVERY = {
        /// Who serves the delay before a redelivery. Default: the destination's.
        redelivery: Word(Redelivery::WORDS) => Option<Redelivery> = optional(|field| by(field, ack));
        /// Redeliveries before a message is dead-lettered. Default: the destination's.
        max_redeliveries: Limit(&Whole) => Option<Option<u32>> = optional(|field| field.limit(Field::count));
        /// The wait before the first redelivery. Default: the destination's.
        redelivery_delay: DURATION => Option<Span> = optional(Field::span);
        /// How the wait grows with each redelivery. Default: the destination's.
        redelivery_backoff: Table(&BACKOFF) => OwnBackoff = or(OwnBackoff::default(), backoff);
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct OwnBackoff {
    factor: Option<f64>,
    max: Option<Option<Span>>,
}

impl DestinationSettings {
    /// That of a consumer that has no redelivery keys of its own.
    pub fn redelivery_policy(&self) -> RedeliveryPolicy {
        OwnRedelivery::default().over(self)
    }
}

impl OwnRedelivery {
    pub(super) fn over(&self, destination: &DestinationSettings) -> RedeliveryPolicy {
        let own = self.redelivery_backoff;
        let inherited = destination.redelivery_backoff;
        let by = self.redelivery.unwrap_or(destination.redelivery);
        let least =
            if by == Redelivery::Broker { destination.least_broker_delay } else { Span::ZERO };
        RedeliveryPolicy {
            by,
            max: self.max_redeliveries.unwrap_or(destination.max_redeliveries),
            delay: self.redelivery_delay.unwrap_or(destination.redelivery_delay).max(least),
            backoff: Backoff {
                factor: own.factor.unwrap_or(inherited.factor),
                max: own.max.unwrap_or(inherited.max).map(|max| max.max(least)),
            },
        }
    }
}

fn by(field: Field, ack: Ack) -> Result<Redelivery> {
    match field.word()? {
        Redelivery::Broker if ack == Ack::OnReceive => Err(field
            .error("the broker cannot redeliver a message that was acknowledged on receive")
            .help(r#"write `ack = "transacted"`, or remove `redelivery`"#)),
        by => Ok(by),
    }
}

fn backoff(field: Field) -> Result<OwnBackoff> {
    let fields = field.fields(&BACKOFF)?;
    Ok(OwnBackoff {
        factor: fields.optional("factor", backoff_factor)?,
        max: fields.optional("max", |field| field.limit(Field::positive_span))?,
    })
}
