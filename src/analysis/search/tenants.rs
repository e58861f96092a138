//! The tenants of a scenario: the property that tells them apart, and how much each sends.

use rustc_hash::FxHashMap;

use crate::model::sim::Plan;
use crate::order::Order;
use crate::scenario::{Consumer, ConsumerGroup, Design, Scenario};
use crate::selector::reason::{Point, visit_comparisons};
use crate::selector::{Slot, Value};

/// An `each` with fewer groups stands for kinds of message, which are all tried one by one.
const MIN_GROUPS: usize = 7;

pub(crate) struct Tenants {
    pub property: String,
    /// Those that were seen to send, the busiest first.
    pub all: Vec<Tenant>,
}

pub(crate) struct Tenant {
    pub value: Value,
    /// Its messages a second, if every producer were at its busiest.
    pub peak_per_s: f64,
}

impl Tenant {
    pub fn to_toml(&self) -> toml::Value {
        match &self.value {
            Value::Bool(flag) => (*flag).into(),
            Value::Long(whole) => (*whole).into(),
            Value::Double(real) => (*real).into(),
            Value::Text(text) => text.as_str().into(),
            Value::Null => unreachable!("a message without the property is no tenant's"),
        }
    }
}

impl Tenants {
    /// The destination of each tenant in `plan`, where the property alone decides that.
    pub fn destinations(&self, plan: &Plan<'_>) -> Vec<Option<usize>> {
        let schema = plan.workload.schema();
        let Some(slot) = schema.slot(&self.property) else { return vec![None; self.all.len()] };
        let mut row = vec![Value::Null; schema.len()];
        let mut routes = Vec::new();
        let mut destinations = Vec::new();
        for tenant in &self.all {
            row[slot.0] = tenant.value.clone();
            plan.topology.route(&row, &mut routes);
            destinations.push(routes.first().map(|&route| route as usize));
        }
        destinations
    }

    /// Whether `consumer` has a group for each tenant.
    pub fn have_groups_in(&self, consumer: &Consumer) -> bool {
        property_of_each(consumer) == Some(&self.property)
    }

    /// The names of the groups that serve only the tenant with this `value`.
    pub fn own_groups(&self, design: &Design, value: &Value) -> Vec<String> {
        let mut names = Vec::new();
        for group in design.consumers.iter().flat_map(|consumer| &consumer.groups) {
            if compared_values(group, &self.property) == std::slice::from_ref(value) {
                names.push(group.name.clone());
            }
        }
        names
    }
}

/// Counts the tenants of a sample, one producer after another.
pub(super) struct TenantCounter {
    property: String,
    slot: Slot,
    /// The messages of the producer that is being sampled.
    messages: FxHashMap<Point, f64>,
    peaks_per_s: FxHashMap<Point, f64>,
}

impl TenantCounter {
    /// `None` where the scenario has no tenants. They are the values of a deadline's `per`, or else of
    /// the property by which an `each` with a deadline selects.
    pub fn new(scenario: &Scenario, plan: &Plan<'_>) -> Option<Self> {
        let deadlines =
            Vec::from_iter(scenario.objectives.iter().filter(|it| it.deadline.is_some()));
        let has_deadline =
            |consumer: &&Consumer| deadlines.iter().any(|it| it.names(&consumer.name));
        let stated = deadlines.iter().find_map(|deadline| deadline.per.as_deref());
        let of_each =
            || plan.design.consumers.iter().filter(has_deadline).find_map(property_of_each);
        let property = stated.or_else(of_each)?;
        Some(Self {
            slot: plan.workload.schema().slot(property)?,
            property: property.to_owned(),
            messages: FxHashMap::default(),
            peaks_per_s: FxHashMap::default(),
        })
    }

    pub fn count(&mut self, row: &[Value]) {
        if row[self.slot.0] != Value::Null {
            *self.messages.entry(Point::new(row[self.slot.0].clone())).or_default() += 1.0;
        }
    }

    /// The producer, of which so many messages were `seen`, sends this many a second at its busiest.
    pub fn end_producer(&mut self, seen: u64, peak_per_s: f64) {
        for (tenant, messages) in self.messages.drain() {
            *self.peaks_per_s.entry(tenant).or_default() += peak_per_s * messages / seen as f64;
        }
    }

    pub fn finish(self) -> Option<Tenants> {
        let mut peaks = Vec::from_iter(self.peaks_per_s);
        peaks.order_by(|one, other| other.1.total_cmp(&one.1).then_with(|| one.0.cmp(&other.0)));
        let mut all = Vec::new();
        for (point, peak_per_s) in peaks {
            all.push(Tenant { value: point.value().clone(), peak_per_s });
        }
        (all.len() > 1).then_some(Tenants { property: self.property, all })
    }
}

/// The property of which each of a consumer's many groups selects a value of its own.
fn property_of_each(consumer: &Consumer) -> Option<&str> {
    let [first, second, ..] = &consumer.groups[..] else { return None };
    if consumer.groups.len() < MIN_GROUPS {
        return None;
    }
    first.selector.as_ref()?.identifiers().into_iter().find(|property| {
        let own = compared_values(first, property);
        own.len() == 1 && own != compared_values(second, property)
    })
}

fn compared_values(group: &ConsumerGroup, property: &str) -> Vec<Value> {
    let mut values = Vec::new();
    if let Some(selector) = &group.selector {
        visit_comparisons(selector, &mut |name, value| {
            if name == property {
                values.push(value);
            }
        });
    }
    values
}
