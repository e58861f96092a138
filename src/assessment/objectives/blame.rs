//! Whose backlog it is that the late tenants wait behind.

use rustc_hash::FxHashSet;

use super::tenants::tenant_name;
use crate::metrics::{Backlog, PERIODS, Place, TenantCounts, TenantService, TenantShare};

/// A tenant stands out if it has most of the backlog, or this many times its share of the timely messages.
const TIMES_ITS_SHARE: f64 = 2.0;

/// The tenant with the most of the backlog where those that are `missing` were late, if it stands out.
/// Tenants share a backlog if they share a destination or a consumer group at the same time.
pub(super) fn culprit(
    property: &str,
    counts: &TenantCounts,
    missing: &[TenantShare],
) -> Option<TenantShare> {
    let missing = FxHashSet::from_iter(missing.iter().map(|tenant| tenant.name.as_str()));
    let mut destinations = FxHashSet::default();
    let mut groups = FxHashSet::default();
    // Each late tenant has a weight of one, which is spread over the periods in which it was late.
    let mut weights = [0.0; PERIODS];
    for (value, service) in &counts.by_tenant {
        if missing.contains(tenant_name(property, value.value()).as_str()) {
            for (place, _) in service.places.iter().filter(|(_, backlog)| backlog.late > 0.0) {
                destinations.extend(place.destination);
                groups.insert(place.group);
            }
            let late_seconds = backlog_at(service, |_| true).late_seconds;
            let total: f64 = late_seconds.values().sum();
            for (period, seconds) in late_seconds {
                weights[period] += seconds / total;
            }
        }
    }
    let is_shared = |place: &Place| {
        groups.contains(&place.group)
            || place.destination.is_some_and(|it| destinations.contains(&it))
    };

    let mut all = Backlog::default();
    let mut backlogs = Vec::new();
    for (value, service) in &counts.by_tenant {
        let own = backlog_at(service, is_shared);
        all.add(&own);
        backlogs.push((value, own));
    }
    let all_weights: f64 = weights.iter().sum();
    let share_of = |own: &Backlog| {
        let mut share = 0.0;
        for (period, seconds) in &own.late_seconds {
            share += weights[*period] / all_weights * seconds / all.late_seconds[period];
        }
        share
    };
    let (largest, most) =
        backlogs.iter().max_by(|(_, one), (_, other)| share_of(one).total_cmp(&share_of(other)))?;
    let share = share_of(most);
    let stands_out = share > 0.5 || share > TIMES_ITS_SHARE * most.in_time / all.in_time;
    let name = tenant_name(property, largest.value());
    let holds_up_others = missing.iter().any(|&other| other != name);
    (stands_out && holds_up_others).then_some(TenantShare { name, share })
}

/// A tenant's backlog over the places that `counts` takes.
fn backlog_at(service: &TenantService, counts: impl Fn(&Place) -> bool) -> Backlog {
    let mut total = Backlog::default();
    for (_, backlog) in service.places.iter().filter(|(place, _)| counts(place)) {
        total.add(backlog);
    }
    total
}
