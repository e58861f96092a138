//! A design as destinations, the routes into them and the consumers that read them.

use crate::scenario::{DestinationSettings, Kind};
use crate::selector::Selector;

#[derive(Debug)]
pub(crate) struct Destination {
    pub name: String,
    pub kind: Kind,
    pub settings: DestinationSettings,
    /// In the order in which they subscribe.
    pub readers: Vec<Reader>,
}

/// A consumer group on one destination.
#[derive(Debug)]
pub(crate) struct Reader {
    /// An index into the design's consumers.
    pub consumer: usize,
    /// An index into that consumer's groups.
    pub group: usize,
    /// `None` where the group has no selector, or the routing rule implies it.
    pub selector: Option<Selector>,
}
