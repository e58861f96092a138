//! The order of the candidates, and why one comes after the best.

use super::advice::Rejection;
use super::candidate::Candidate;
use crate::order::Order;

/// Less is better. An earlier variant or field outweighs all later ones.
#[derive(PartialEq, Eq, PartialOrd, Ord)]
enum Rank {
    Sized {
        breaks_objective: bool,
        instances: u64,
        hurt_groups: usize,
        destinations: usize,
        changed_settings: usize,
    },
    /// No configuration passes. The severity is that of the nearest miss, in thousandths.
    Missed { fails_today: bool, severity: u64 },
}

/// Puts the best candidate first. Equal candidates keep their order.
pub(super) fn rank(candidates: &mut [Candidate<'_>]) {
    candidates.order_by_key(rank_of);
}

fn rank_of(candidate: &Candidate<'_>) -> Rank {
    match (&candidate.best, &candidate.nearest_miss) {
        (Some(best), _) => Rank::Sized {
            breaks_objective: candidate.breach.is_some(),
            instances: candidate.instances(),
            hurt_groups: candidate.hurt_groups(),
            destinations: candidate.layout.destinations,
            changed_settings: best.tuning.changed_settings(),
        },
        (None, miss) => Rank::Missed {
            fails_today: candidate.fails_today() && !candidate.works_as_written,
            severity: miss.as_ref().map_or(u64::MAX, |miss| (miss.severity() * 1e3) as u64),
        },
    }
}

/// Why `candidate` is not recommended: the first respect in which it is worse than `winner`.
pub(super) fn rejection(candidate: &Candidate<'_>, winner: &Candidate<'_>) -> Rejection {
    if let Some(breach) = candidate.spreading_trouble() {
        return Rejection::Breach(Box::new(breach.clone()));
    }
    let Some(best) = &candidate.best else {
        let failure = candidate.nearest_miss.as_ref().map(|miss| miss.failure.clone());
        return Rejection::NothingWorks(failure);
    };
    if let Some(Some(failure)) = &candidate.today {
        return Rejection::FailsToday(failure.clone());
    }
    if candidate.instances() > winner.instances() {
        return Rejection::MoreInstances {
            needed: candidate.instances(),
            against: winner.instances(),
        };
    }
    if let Some(isolation) = &candidate.isolation
        && isolation.hurt_groups > winner.hurt_groups()
    {
        return Rejection::LessIsolated(isolation.hurt.clone());
    }
    let needed = candidate.layout.destinations;
    let against = winner.layout.destinations;
    if needed > against {
        return Rejection::MoreDestinations { needed, against };
    }
    let winners_settings = winner.configuration().tuning.changed_settings();
    if needed < against || best.tuning.changed_settings() > winners_settings {
        return Rejection::MoreSettings(best.tuning.settings(candidate.layout));
    }
    Rejection::SameCost
}
