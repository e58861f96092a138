//! What is known of a property that a producer with `after` takes from the message in hand.

use super::marginal::{Marginal, Shape};
use super::source::Source;
use crate::scenario::Layout;
use crate::selector::Slot;
use crate::traffic::workload::Domain;

impl<'a> Source<'a> {
    /// The producers that can have set what this one inherits in `slot`, each with the name that it set.
    fn origins(self, slot: Slot) -> Vec<(Self, &'a str)> {
        let Self::Producer { plan, stages, index, seed, .. } = self else { return Vec::new() };
        let origins = plan.workload.origins(index, slot).into_iter();
        origins
            .map(|(origin, slot)| {
                (Self::of_producer(plan, stages, origin, seed), self.schema().name(slot))
            })
            .collect()
    }

    /// The domain of its one origin, where `slot` has just that here: it is drawn for each message by
    /// itself, and decides nothing on the way. Otherwise [`Domain::Inherited`].
    pub(super) fn inherited_domain(self, slot: Slot) -> Domain {
        let [(origin, name)] = self.origins(slot)[..] else { return Domain::Inherited };
        let domain = origin.domain(name).unwrap_or(Domain::Missing);
        let is_constant = matches!(domain, Domain::Missing)
            || matches!(&domain, Domain::Finite { values, missing: 0.0 } if values.len() == 1);
        let follows_position =
            matches!(domain, Domain::Cycle { .. } | Domain::Sequence { .. } | Domain::Column(_));
        let is_independent =
            !follows_position && !self.is_copied(name) && !self.decides_the_way(name);
        if is_constant || is_independent { domain } else { Domain::Inherited }
    }

    /// Whether any producer copies `name`, or makes it a copy.
    fn is_copied(self, name: &str) -> bool {
        let Self::Producer { plan, .. } = self else { return false };
        let Some(slot) = self.schema().slot(name) else { return false };
        (0..plan.design.producers.len()).any(|producer| {
            (0..self.schema().len()).map(Slot).any(|copy| {
                let original = plan.workload.original(producer, copy);
                original != copy && (copy == slot || original == slot)
            })
        })
    }

    /// Whether anything that a message has passed before this producer reads `name`.
    fn decides_the_way(self, name: &str) -> bool {
        let Self::Producer { plan, index, .. } = self else { return false };
        let (design, chains) = (plan.design, plan.workload.chains());
        let drivers = Vec::from_iter(chains.drivers(index));
        let passed = drivers.iter().flat_map(|&it| chains.stages_before(it)).chain(drivers.clone());
        let mut conditions = Vec::new();
        for consumer in passed {
            // A rival decides which messages are left.
            for rival in chains.feeders(consumer).flat_map(|feeder| chains.fed_by(feeder)) {
                conditions
                    .extend(design.consumers[*rival].groups.iter().flat_map(|it| &it.selector));
            }
            conditions.extend(&design.consumers[consumer].fails);
            let senders =
                chains.senders(consumer).iter().filter_map(|&it| design.producers[it].after());
            conditions.extend(senders.flat_map(|after| &after.when));
            if let Layout::Listed(listed) = &design.layout {
                let last_read = listed.iter().rposition(|it| it.consumers.contains(&consumer));
                let tried = listed.iter().take(last_read.map_or(0, |last| last + 1));
                conditions.extend(tried.flat_map(|destination| &destination.accepts));
            }
        }
        conditions.iter().any(|condition| condition.identifiers().any(|read| read == name))
    }

    /// All that `slot` might hold, which is whatever any of its origins can give it.
    pub(super) fn inherited_marginal(self, slot: Slot) -> Marginal {
        let origins = self.origins(slot).into_iter();
        let marginals = Vec::from_iter(origins.map(|(origin, name)| origin.marginal(name)));
        if let [only] = &marginals[..] {
            return Marginal { is_exact: false, ..only.clone() };
        }
        let missing =
            marginals.iter().map(|it| it.missing).sum::<f64>() / marginals.len().max(1) as f64;
        let mut values = Vec::new();
        for marginal in &marginals {
            let Shape::Listed(listed) = &marginal.shape else {
                let types = marginals.iter().flat_map(Marginal::types).collect();
                return Marginal::inexact(types, None, missing);
            };
            values.extend_from_slice(listed);
        }
        Marginal { missing, shape: Shape::equally_likely(values), is_exact: false }
    }
}
