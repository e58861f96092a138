//! A key of a scenario, from which a remedy makes both its words and its changes.

use std::fmt;

use crate::scenario::{Change, Consumer, Producer, Resource};
use crate::text::key_path;
use crate::vendor::Vendor;

/// It is displayed as its path in backticks.
#[derive(Clone, PartialEq)]
pub(crate) struct SettingKey {
    path: Vec<String>,
}

impl SettingKey {
    fn new(path: &[&str]) -> Self {
        Self { path: path.iter().copied().map(str::to_owned).collect() }
    }

    pub fn design(key: &str) -> Self {
        Self::new(&[key])
    }

    pub fn broker(key: &str) -> Self {
        Self::new(&["broker", key])
    }

    pub fn consumer(consumer: &Consumer, key: &str) -> Self {
        Self { path: consumer.key_path(key) }
    }

    pub fn producer(producer: &Producer, key: &str) -> Self {
        Self::new(&["producer", &producer.name, key])
    }

    pub fn resource(resource: &Resource, key: &str) -> Self {
        Self::new(&["resource", &resource.name, key])
    }

    /// The key that gives a consumer more instances.
    pub fn instances(consumer: &Consumer) -> Self {
        Self::consumer(consumer, consumer.size_key())
    }

    /// A key of the table that this key holds.
    pub fn child(mut self, key: &str) -> Self {
        self.path.push(key.to_owned());
        self
    }

    pub fn to(&self, value: impl ToString) -> Change {
        Change { keys: self.path.clone(), value: value.to_string() }
    }

    pub fn is_set_by(&self, change: &Change) -> bool {
        self.path == change.keys
    }

    /// `` `producer.shop.async = true` ``.
    pub fn with_value(&self, value: &str) -> String {
        format!("`{} = {value}`", key_path::join(&self.path))
    }

    /// `` `consumer.refunds.ack = "client"` ``.
    pub fn with_text(&self, value: &str) -> String {
        self.with_value(&format!("\"{value}\""))
    }

    /// `` `broker.page_size` (maxPageSize) ``, with what `vendor` calls it.
    pub fn named(&self, vendor: Vendor) -> String {
        format!("{self}{}", vendor_name(vendor, self.last()))
    }

    /// `` `broker.threads = "pooled"` (dedicatedTaskRunner="false") ``.
    pub fn named_with_text(&self, value: &str, vendor: Vendor) -> String {
        self.with_text(value) + &vendor_name(vendor, &format!("{}={value}", self.last()))
    }

    fn last(&self) -> &str {
        self.path.last().map_or("", String::as_str)
    }
}

impl fmt::Display for SettingKey {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(formatter, "`{}`", key_path::join(&self.path))
    }
}

/// ` (maxPageSize)`, or nothing where the broker has no such setting.
pub(super) fn vendor_name(vendor: Vendor, key: &str) -> String {
    match vendor.setting_name(key) {
        Some(name) => format!(" ({name})"),
        None => String::new(),
    }
}
