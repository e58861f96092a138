//! The waits and incidents of a design, from those of its replications.

use crate::metrics::{DesignResult, IncidentResult, Spent};
use crate::order::Order;
use crate::sim::{Account, Evidence};

pub(in crate::study) fn add_waits(result: &mut DesignResult, evidence: &[Evidence]) {
    for (index, (name, consumer)) in result.consumers.iter_mut().enumerate() {
        let mut accounts = Vec::from_iter(evidence.iter().map(|it| &it.accounts[index]));
        // The mean is missing where some replication had no message for it.
        if consumer.waits.is_none() {
            consumer.waits = accounts.iter().map(|it| &it.spent).sum::<Spent>().shares();
        }
        let time = |it: &Account| it.incidents.iter().map(|it| it.spent.total()).sum::<f64>();
        accounts.order_by(|a, b| time(a).total_cmp(&time(b)));
        let typical = accounts.get(accounts.len() / 2).into_iter().flat_map(|it| &it.incidents);
        let named =
            typical.map(|it| IncidentResult { consumer: name.clone(), ..it.result.clone() });
        result.incidents.extend(named);
    }
    result.incidents.order_by(|a, b| a.from_ms.total_cmp(&b.from_ms));
}
