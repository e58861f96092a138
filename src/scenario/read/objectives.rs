//! The objectives of a scenario, which refer to the clients and the properties of all its designs.

use indexmap::IndexSet;

use super::coherence::{may_be_set, suggest_property};
use super::design::Base;
use crate::Result;
use crate::scenario::field::Fields;
use crate::scenario::tables::design::Design;
use crate::scenario::tables::objective::{OBJECTIVE, Objective};
use crate::scenario::tables::producer::Producer;

/// Also tells each of `designs` which properties the objectives read.
pub(super) fn read(top: Fields, base: &Base, designs: &mut [Design]) -> Result<Vec<Objective>> {
    let mut objectives = Vec::new();
    for table in top.or("objective", Vec::new(), |field| field.tables(&OBJECTIVE))? {
        let mut objective = Objective::read(table, &base.producers, &base.consumers)?;
        check_properties(&objective, table, designs)?;
        objective.parts = parts(&objective, designs);
        for design in designs.iter_mut() {
            design.judged_properties.extend(objective.properties());
        }
        objectives.push(objective);
    }
    Ok(objectives)
}

fn check_properties(objective: &Objective, table: Fields, designs: &[Design]) -> Result<()> {
    for name in objective.properties() {
        if designs.iter().any(|design| may_be_set(&name, &design.producers)) {
            continue;
        }
        let key = if objective.per.as_ref() == Some(&name) { "per" } else { "where" };
        let error = table.required(key)?.error(format!("no producer sets the property `{name}`"));
        let producers: &[Producer] = &designs[0].producers;
        return Err(error.help(suggest_property(&name, producers)));
    }
    Ok(())
}

/// A limit on time still holds for a group that gets a count of its own. A count or a rate would not.
fn parts(objective: &Objective, designs: &[Design]) -> Vec<String> {
    if objective.time_limit_ms().is_none() || objective.metric.subject.is_each() {
        return Vec::new();
    }
    let mut names = IndexSet::new();
    for consumer in designs.iter().flat_map(|design| &design.consumers) {
        if consumer.part.is_some() && objective.names(&consumer.table) {
            names.insert(consumer.name.clone());
        }
    }
    names.into_iter().collect()
}
