//! ActiveMQ Classic.

use super::QueueModel;
use crate::scenario::DestinationSettings;

pub(super) struct Classic;

impl QueueModel for Classic {
    fn page_size(&self, settings: &DestinationSettings) -> Option<u32> {
        settings.page_size
    }

    fn setting_names(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("page_size", "maxPageSize"),
            ("memory_limit", "memoryLimit"),
            ("total_memory", "memoryUsage"),
            ("store_limit", "storeUsage"),
            ("expiry_period", "expireMessagesPeriod"),
            ("max_redeliveries", "maximumRedeliveries"),
            ("redelivery_delay", "initialRedeliveryDelay"),
            ("dead_letter_non_persistent", "processNonPersistent"),
            ("pending_limit", "pendingMessageLimitStrategy"),
            ("queue_prefetch", "jms.prefetchPolicy.queuePrefetch"),
            ("expired=discard", "processExpired=\"false\""),
            ("threads=pooled", "dedicatedTaskRunner=\"false\""),
            ("when_full=spool", "the default cursor"),
        ]
    }
}
