//! IBM MQ.

use super::QueueModel;

pub(super) struct Mq;

impl QueueModel for Mq {
    fn setting_names(&self) -> &'static [(&'static str, &'static str)] {
        &[("max_redeliveries", "BOTHRESH")]
    }
}
