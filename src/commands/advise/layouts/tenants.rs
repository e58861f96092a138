//! The layouts between one queue and one for each tenant: the large tenants apart, and the rest in buckets.

use super::Draft;
use super::generated::{MAX_DESTINATIONS, split};
use crate::analysis::search::Tenants;

/// A split by tenant into 2, 4, 8 and so on destinations, fewer than there are `values`.
pub(super) fn drafts(tenants: &Tenants, values: usize) -> Vec<Draft> {
    let mut drafts = Vec::new();
    let mut destinations = 2;
    while destinations < values && destinations <= MAX_DESTINATIONS {
        let large = &tenants.all[..count_apart(tenants, destinations)];
        let mut draft = split(vec![&tenants.property]);
        draft.name += &format!("-in-{destinations}");
        draft.set("buckets", ((destinations - large.len()) as u32).into());
        if !large.is_empty() {
            let values = Vec::from_iter(large.iter().map(|tenant| tenant.to_toml()));
            draft.set("apart", values.into());
        }
        drafts.push(draft);
        destinations *= 2;
    }
    drafts
}

/// A tenant is set apart if it would have more than its share of the `destinations` that are left.
/// One stays as a bucket.
fn count_apart(tenants: &Tenants, destinations: usize) -> usize {
    let mut rest_per_s: f64 = tenants.all.iter().map(|tenant| tenant.peak_per_s).sum();
    let mut apart = 0;
    for tenant in tenants.all.iter().take(destinations - 1) {
        if tenant.peak_per_s <= rest_per_s / (destinations - apart) as f64 {
            break;
        }
        rest_per_s -= tenant.peak_per_s;
        apart += 1;
    }
    apart
}
