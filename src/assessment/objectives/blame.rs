//! Whose backlog it is that the late tenants wait behind.

use rustc_hash::FxHashSet;

use super::tenants::tenant_name;
use crate::metrics::{Backlog, Place, TenantCounts, TenantShare};

/// A tenant stands out if it has most of the backlog, or this many times its share of the timely messages.
const TIMES_ITS_SHARE: f64 = 2.0;

/// The tenant with the most of the backlog where those that are `missing` were late, if it stands out.
/// Tenants share a backlog if they share a destination or a consumer group.
pub(super) fn culprit(
    property: &str,
    counts: &TenantCounts,
    missing: &[TenantShare],
) -> Option<TenantShare> {
    let missing = FxHashSet::from_iter(missing.iter().map(|tenant| tenant.name.as_str()));
    let mut destinations = FxHashSet::default();
    let mut groups = FxHashSet::default();
    for (value, service) in &counts.by_tenant {
        if missing.contains(tenant_name(property, value.value()).as_str()) {
            for (place, _) in service.places.iter().filter(|(_, backlog)| backlog.late > 0.0) {
                destinations.extend(place.destination);
                groups.insert(place.group);
            }
        }
    }
    let is_shared = |place: &Place| {
        groups.contains(&place.group)
            || place.destination.is_some_and(|it| destinations.contains(&it))
    };

    let mut all = Backlog::default();
    let mut largest = None;
    let mut most = Backlog::default();
    for (value, service) in &counts.by_tenant {
        let mut own = Backlog::default();
        for (_, &backlog) in service.places.iter().filter(|(place, _)| is_shared(place)) {
            own.add(backlog);
        }
        all.add(own);
        if own.late_seconds > most.late_seconds {
            largest = Some(value);
            most = own;
        }
    }
    let share = most.late_seconds / all.late_seconds;
    let stands_out = share > 0.5 || share > TIMES_ITS_SHARE * most.in_time / all.in_time;
    let name = tenant_name(property, largest?.value());
    let holds_up_others = missing.iter().any(|&other| other != name);
    (stands_out && holds_up_others).then_some(TenantShare { name, share })
}
