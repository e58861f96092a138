//! Selectors that would behave differently on a broker of the other dialect.

use rustc_hash::FxHashSet;

use super::Attempt;
use super::finding::{Difference, Finding, Issue};
use super::inquiry::Inquiry;
use super::stage::Stage;
use crate::selector::syntax::{Comparison, Expr};
use crate::selector::{Selector, Value};

/// A party's selector as the other dialect reads it.
pub(super) struct Rereading {
    pub party: usize,
    pub selector: Selector,
}

/// The selectors whose other reading may differ, and findings for those that have none.
pub(super) fn reread(stage: &Stage) -> (Vec<Rereading>, Vec<Finding>) {
    let (mut rereadings, mut refusals) = (Vec::new(), Vec::new());
    let mut refused = FxHashSet::default();
    for (index, party) in stage.parties.iter().enumerate() {
        let Some(selector) = party.selector.filter(|_| !refused.contains(party.consumer)) else {
            continue;
        };
        let other = selector.dialect().other();
        match Selector::parse_detailed(selector.source(), other) {
            Ok(read) if read.syntax() == selector.syntax() && is_common_ground(read.syntax()) => {}
            Ok(read) => rereadings.push(Rereading { party: index, selector: read }),
            Err(error) => {
                refused.insert(party.consumer);
                let difference =
                    Difference::RefusedBy { dialect: other.to_string(), reason: error.message };
                let issue = Issue::Dialect { selector: selector.to_string(), difference };
                refusals.push(Finding {
                    consumers: stage.consumers(&[index]),
                    ..Finding::new(issue, stage.name)
                });
            }
        }
    }
    (rereadings, refusals)
}

/// Whether it is so plain that the dialects agree on every message.
fn is_common_ground(expr: &Expr) -> bool {
    match expr {
        Expr::And(terms) | Expr::Or(terms) => terms.iter().all(is_common_ground),
        Expr::Compare { left, comparison, right } => {
            *comparison != Comparison::NotEqual
                && matches!((&**left, &**right), (Expr::Identifier(_), Expr::Literal(value)) if *value != Value::Null)
        }
        Expr::In { .. } | Expr::Like { .. } | Expr::Identifier(_) => true,
        _ => false,
    }
}

/// At most one finding for each consumer. The model's sets for `rereadings` follow the parties'.
pub(super) fn differences(
    inquiry: &mut Inquiry,
    rereadings: &[Rereading],
) -> Attempt<Vec<Finding>> {
    let (stage, mut findings) = (inquiry.stage, Vec::new());
    let mut reported = FxHashSet::default();
    for (index, Rereading { party, selector }) in rereadings.iter().enumerate() {
        let consumer = stage.parties[*party].consumer;
        let (own, other) =
            (inquiry.model.wants[*party], inquiry.model.wants[stage.parties.len() + index]);
        let dialect = selector.dialect();
        for (taken, left, only) in [(own, other, dialect.other()), (other, own, dialect)] {
            if reported.contains(consumer) {
                break;
            }
            let disputed = inquiry.reasoner.sets.without(taken, left)?;
            let Ok(sighting) = inquiry.sight(disputed)? else { continue };
            reported.insert(consumer);
            let difference = Difference::SelectedOnlyBy(only.to_string());
            let issue = Issue::Dialect { selector: selector.to_string(), difference };
            let is_read = |name: &str| selector.identifiers().any(|read| read == name);
            findings.push(inquiry.illustrate(
                inquiry.finding(issue, None, &[*party]),
                &sighting,
                is_read,
            ));
        }
    }
    Ok(findings)
}
