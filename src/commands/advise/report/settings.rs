//! The files and the section of the report that hold the recommended design's broker settings.

use crate::commands::advise::Deployment;
use crate::render::document::Block;
use crate::vendor::Vendor;

// Each make has a file for its destinations, and may have one for the whole broker.
pub(super) const POLICY: &str = "policy.xml";
pub(super) const ADDRESS_SETTINGS: &str = "address-settings.xml";
pub(super) const MQSC: &str = "queues.mqsc";
pub(super) const BROKER_WIDE: &str = "broker-wide.xml";

/// The name and the text of each file.
pub(super) fn files(deployment: &Deployment) -> Vec<(&'static str, String)> {
    let vendor = deployment.vendor;
    let setup = deployment.setup();
    let name = match vendor {
        Vendor::Classic => POLICY,
        Vendor::Artemis => ADDRESS_SETTINGS,
        Vendor::IbmMq => MQSC,
    };
    let mut files = vec![(name, vendor.destination_settings(&setup, usize::MAX))];
    if let Some(text) = vendor.broker_settings(&setup) {
        files.push((BROKER_WIDE, text));
    }
    files
}

/// The settings of at most `limit` destinations.
pub(super) fn block(deployment: &Deployment, limit: usize) -> Block {
    let vendor = deployment.vendor;
    let (title, limit) = match vendor {
        Vendor::Classic => ("For activemq.xml", limit),
        // An address takes a dozen lines.
        Vendor::Artemis => ("For broker.xml", limit.div_ceil(3)),
        Vendor::IbmMq => ("For runmqsc", limit),
    };
    let setup = deployment.setup();
    let text = vendor.destination_settings(&setup, limit) + &vendor.routing_settings(&setup, limit);
    Block::Titled(title.into(), vec![Block::Code(text)])
}
