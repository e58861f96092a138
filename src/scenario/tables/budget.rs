//! Counts what `count` and `each` expand to, and fails before that would exhaust memory.

use super::limits::Limits;
use crate::Result;
use crate::scenario::field::Field;

/// Bytes of names and selectors allowed over all designs, for each of `limits.instances`.
const TEXT_PER_INSTANCE: u64 = 320;
/// Bytes charged for a group on top of its name and selector.
const GROUP_OVERHEAD: usize = 32;
const HOW_TO_RAISE: &str = "to allow more, raise `instances` in [limits]";

#[derive(Clone)]
pub(in crate::scenario) struct Budget {
    /// In the design that is being read.
    instances: u64,
    max_instances: u64,
    /// Bytes of names and selectors in all designs.
    text: u64,
    max_text: u64,
}

impl Budget {
    pub fn new(limits: &Limits) -> Self {
        let max_text =
            limits.instances.max(Limits::default().instances).saturating_mul(TEXT_PER_INSTANCE);
        Self { instances: 0, max_instances: limits.instances, text: 0, max_text }
    }

    pub fn begin_design(&mut self) {
        self.instances = 0;
    }

    pub fn add_instances(&mut self, instances: u64, culprit: Field) -> Result<()> {
        self.instances = self.instances.saturating_add(instances);
        let Self { instances, max_instances: limit, .. } = *self;
        if instances > limit {
            let message =
                format!("this makes {instances} consumer instances, over the limit of {limit}");
            return Err(culprit.error(message).help(HOW_TO_RAISE));
        }
        Ok(())
    }

    pub fn add_group(&mut self, name: &str, culprit: Field) -> Result<()> {
        self.add_text(GROUP_OVERHEAD + name.len(), culprit)
    }

    pub fn add_text(&mut self, bytes: usize, culprit: Field) -> Result<()> {
        self.text += bytes as u64;
        if self.text > self.max_text {
            let megabytes = self.max_text / 1_000_000;
            let message = format!(
                "the consumers of all designs expand to more than the limit of {megabytes} MB"
            );
            return Err(culprit.error(message).help(HOW_TO_RAISE));
        }
        Ok(())
    }
}
