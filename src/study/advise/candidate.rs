//! One point of the search within a layout, as a design to simulate and as a file to hand over.

use toml::{Table, Value};

use super::layouts::Layout;
use crate::scenario::{self, Consumer, Design, key_path};

#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Candidate {
    /// The [`size`] of each consumer.
    pub counts: Vec<u32>,
    pub tuning: Tuning,
}

/// `None` leaves a setting as it is.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) struct Tuning {
    pub prefetches: Vec<Option<u32>>,
    pub page_size: Option<u32>,
}

/// Compared in the order of its fields.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) struct Cost {
    pub instances: u64,
    pub destinations: usize,
    pub changed_settings: usize,
}

/// What the search varies: a container's most invokers, or else the instances in each group.
pub(super) fn size(consumer: &Consumer) -> u32 {
    consumer.container.map_or(consumer.count, |it| it.max)
}

impl Tuning {
    pub fn none(layout: &Layout) -> Self {
        Self { prefetches: vec![None; layout.prefetches.len()], page_size: None }
    }

    pub fn changes(&self) -> usize {
        self.prefetches.iter().chain([&self.page_size]).flatten().count()
    }
}

impl Candidate {
    pub fn as_written(layout: &Layout) -> Self {
        let counts = layout.design().consumers.iter().map(size).collect();
        Self { counts, tuning: Tuning::none(layout) }
    }

    pub fn cost(&self, layout: &Layout) -> Cost {
        Cost {
            instances: (layout.weights.iter())
                .zip(&self.counts)
                .map(|(weight, &count)| weight * u64::from(count))
                .sum(),
            destinations: layout.destinations,
            changed_settings: self.tuning.changes(),
        }
    }

    pub fn apply(&self, design: &mut Design) {
        for (index, consumer) in design.consumers.iter_mut().enumerate() {
            let size = self.counts[index];
            match &mut consumer.container {
                Some(it) => (it.min, it.max) = (it.min.min(size), size),
                None => consumer.count = size,
            }
            consumer.prefetch = self.tuning.prefetches[index].or(consumer.prefetch);
        }
        if let page_size @ Some(_) = self.tuning.page_size {
            design.broker.destination.page_size = page_size;
            if let scenario::Layout::Listed(listed) = &mut design.layout {
                listed
                    .iter_mut()
                    .for_each(|destination| destination.settings.page_size = page_size);
            }
        }
    }

    /// The layout's scenario file, with the design that [`Self::apply`] gives.
    pub fn document(&self, layout: &Layout) -> Table {
        let mut document = layout.document.clone();
        let design = document["design"][0].as_table_mut().expect("a layout has one design");
        for (index, consumer) in layout.design().consumers.iter().enumerate() {
            let keys = table_in(table_in(design, "consumer"), &consumer.name);
            let size = self.counts[index];
            match consumer.container {
                Some(it) => {
                    keys.insert("concurrency".into(), format!("{}-{size}", it.min.min(size)).into())
                }
                None => keys.insert("count".into(), size.into()),
            };
            keys.extend(
                self.tuning.prefetches[index]
                    .map(|prefetch| ("prefetch".to_owned(), prefetch.into())),
            );
        }
        if let Some(page_size) = self.tuning.page_size {
            table_in(design, "broker").insert("page_size".into(), page_size.into());
            let listed =
                design.get_mut("destination").and_then(Value::as_array_mut).into_iter().flatten();
            listed.filter_map(Value::as_table_mut).for_each(|keys| _ = keys.remove("page_size"));
        }
        document
    }

    /// The changed settings, as `--set` takes them.
    pub fn settings(&self, layout: &Layout) -> Vec<String> {
        let consumers = layout.design().consumers.iter().zip(&self.tuning.prefetches);
        let prefetches = consumers.filter_map(|(consumer, &prefetch)| {
            Some(format!(
                "{}={}",
                key_path::join(["consumer", &consumer.name, "prefetch"]),
                prefetch?
            ))
        });
        prefetches
            .chain(self.tuning.page_size.map(|size| format!("broker.page_size={size}")))
            .collect()
    }
}

fn table_in<'a>(parent: &'a mut Table, key: &str) -> &'a mut Table {
    let entry = parent.entry(key).or_insert_with(|| Table::new().into());
    entry.as_table_mut().expect("the scenario has been checked")
}
