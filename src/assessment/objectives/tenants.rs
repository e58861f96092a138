//! A deadline with `per`: which tenants are judged by their own messages, and which together.
//!
//! Of a thousand tenants, some have two messages and one of those late, in the best of designs. So a
//! tenant stands alone only where its own count tells. The others are pooled with those that share
//! their destination and their consumer, and what still does not tell is pooled once more.

use std::borrow::Cow;
use std::collections::BTreeMap;

use statrs::distribution::{Binomial, DiscreteCDF};

use super::are_enough;
use super::spans::{GroupSpan, Sampling};
use crate::metrics::{CHANCE, Roster, SpanCount, TenantCounts, TenantService};
use crate::order::Order;
use crate::selector::Value;
use crate::traffic::topology::plain;

/// `tenant=37`, as a split names that value's destination.
pub(crate) fn tenant_name(property: &str, value: &Value) -> String {
    format!("{property}={}", plain(value).as_deref().unwrap_or("(missing)"))
}

/// The spans by which the tenants are judged: each is of one tenant, or of a pool.
pub(super) fn spans(
    property: &str,
    counts: &TenantCounts,
    roster: &Roster,
    sampling: Sampling,
) -> Vec<GroupSpan<'static>> {
    let mut tenants = Vec::new();
    for (value, service) in &counts.by_tenant {
        let Some((consumer, destination)) = main_place(service, roster) else { continue };
        for (&index, &count) in service.spans.iter().filter(|(_, count)| count.wanted > 0.0) {
            let name = tenant_name(property, value.value());
            let span = sampling.span(consumer, name.into(), index, count);
            tenants.push(Placed { span, place: Some((consumer, destination)) });
        }
    }
    if !sampling.is_random {
        return tenants.into_iter().map(|placed| placed.span).collect();
    }
    let mut pooling = Pooling { property, counts, sampling, judged: Vec::new() };
    let by_place = pooling.pool_those_that_do_not_tell(tenants);
    let anywhere = by_place.into_iter().map(|pool| Placed { place: None, ..pool });
    let rest = pooling.pool_those_that_do_not_tell(anywhere.collect());
    pooling.judged.extend(rest.into_iter().map(|pool| pool.span));
    pooling.judged
}

/// The consumer and the destination where most of a tenant's messages are late, or else most go.
fn main_place(service: &TenantService, roster: &Roster) -> Option<(usize, Option<u32>)> {
    let (place, _) = service.places.iter().max_by(|(_, one), (_, other)| {
        one.late.total_cmp(&other.late).then(one.in_time.total_cmp(&other.in_time))
    })?;
    Some((roster.groups[place.group as usize].consumer, place.destination))
}

struct Placed {
    span: GroupSpan<'static>,
    /// Its consumer and its destination, while it is pooled only with those that share both.
    place: Option<(usize, Option<u32>)>,
}

struct Pooling<'a> {
    property: &'a str,
    counts: &'a TenantCounts,
    sampling: Sampling,
    /// The spans that stand alone.
    judged: Vec<GroupSpan<'static>>,
}

impl Pooling<'_> {
    /// Moves to `judged` those of `all` that miss the deadline by more than chance, that clearly keep
    /// it, or that are worse than the rest. Returns the rest, as a pool for each place and span.
    fn pool_those_that_do_not_tell(&mut self, mut all: Vec<Placed>) -> Vec<Placed> {
        let allowed = 1.0 - self.sampling.deadline.share;
        let chances =
            all.iter().map(|placed| self.chance_of_so_many_late(placed.span.count, allowed));
        let level = level_of_discoveries(chances.collect());
        let tells = |placed: &mut Placed| {
            let span = &placed.span;
            let is_beyond_chance = self.chance_of_so_many_late(span.count, allowed) <= level;
            (span.is_missed() && is_beyond_chance) || self.is_clearly_kept(span)
        };
        let telling = Vec::from_iter(all.extract_if(.., tells));

        let together = sum(&all);
        let late_share = together.late / together.wanted;
        let level = CHANCE / all.len() as f64;
        let stands_out = |placed: &mut Placed| {
            self.chance_of_so_many_late(placed.span.count, late_share) < level
        };
        let standing_out = Vec::from_iter(all.extract_if(.., stands_out));
        self.judged.extend(telling.into_iter().chain(standing_out).map(|placed| placed.span));

        let mut pools = BTreeMap::<_, Vec<Placed>>::new();
        for placed in all {
            pools.entry((placed.span.index, placed.place)).or_default().push(placed);
        }
        pools.into_values().map(|members| self.pool(members)).collect()
    }

    fn is_clearly_kept(&self, span: &GroupSpan<'_>) -> bool {
        let messages = span.count.wanted * self.sampling.replications as f64;
        are_enough(messages, self.sampling.deadline.share) && !span.is_narrow()
    }

    /// How often at least so many of the messages would be late, if each were with this `chance`.
    fn chance_of_so_many_late(&self, count: SpanCount, chance: f64) -> f64 {
        let in_all = |mean: f64| (mean * self.sampling.replications as f64).round() as u64;
        let late = in_all(count.late);
        match Binomial::new(chance, in_all(count.wanted + count.pending)) {
            Ok(binomial) if late > 0 => binomial.sf(late - 1),
            _ => 1.0,
        }
    }

    /// Tenants on one broker are late together, so a pool has its part of the spread of all.
    fn pool(&self, mut members: Vec<Placed>) -> Placed {
        if members.len() == 1 {
            return members.remove(0);
        }
        let count = sum(&members);
        let GroupSpan { consumer, index, .. } = members[0].span;
        let place = members[0].place;
        let all = self.counts.together[&index];
        let part = if count.late > 0.0 { count.late / all.late } else { 0.0 };
        let excess = self.sampling.excess(count, part * self.sampling.spread(all));
        let pooled = members.iter().flat_map(|member| member.span.members()).cloned().collect();
        let group = Cow::Owned(format!("{}=*", self.property));
        Placed { span: GroupSpan { consumer, group, index, count, excess, pooled }, place }
    }
}

fn sum(all: &[Placed]) -> SpanCount {
    let mut sum = SpanCount::default();
    for placed in all {
        sum.add(placed.span.count);
    }
    sum
}

/// The largest of `chances` that counts as a discovery, so that no more than [`CHANCE`] of the
/// discoveries are false (Benjamini and Hochberg, 1995). It is below zero where there is none.
fn level_of_discoveries(mut chances: Vec<f64>) -> f64 {
    chances.order_by(f64::total_cmp);
    let step = CHANCE / chances.len() as f64;
    let mut level = -1.0;
    for (rank, chance) in (1..).zip(chances) {
        if chance <= step * f64::from(rank) {
            level = chance;
        }
    }
    level
}
