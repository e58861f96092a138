//! ActiveMQ Artemis.

use super::QueueModel;

pub(super) struct Artemis;

impl QueueModel for Artemis {
    fn read_back_keys(&self) -> [&'static str; 2] {
        ["page_bytes", "memory_limit"]
    }

    fn setting_names(&self) -> &'static [(&'static str, &'static str)] {
        &[
            ("page_bytes", "max-read-page-bytes"),
            ("memory_limit", "max-size-bytes"),
            ("total_memory", "global-max-size"),
            ("store_limit", "max-disk-usage"),
            ("expiry_period", "message-expiry-scan-period"),
            ("max_redeliveries", "max-delivery-attempts"),
            ("redelivery_delay", "redelivery-delay"),
            ("pending_limit", "ring-size"),
            ("when_full=spool", "address-full-policy PAGE"),
        ]
    }
}
