//! `[[design]]`: the workload and the broker as one design changes them.

use std::collections::HashMap;

use super::layout::{self, LayoutContext};
use super::{chains, coherence};
use crate::Result;
use crate::scenario::field::{Field, Fields, Named};
use crate::scenario::folder::Folder;
use crate::scenario::lacks::Lacks;
use crate::scenario::layers::Layers;
use crate::scenario::merge::merged;
use crate::scenario::profiles;
use crate::scenario::shape::{Section, Shape};
use crate::scenario::tables::broker::{BROKER_WIDE, BrokerSettings, Matching, PER_DESTINATION};
use crate::scenario::tables::budget::Budget;
use crate::scenario::tables::consumer::{CONSUMER, CONSUMER_OVERRIDE, Consumer, consumer};
use crate::scenario::tables::design::{Clients, Design, Kind, Layout, Routing};
use crate::scenario::tables::limits::Limits;
use crate::scenario::tables::parts::with_parts;
use crate::scenario::tables::producer::{PRODUCER, PRODUCER_OVERRIDE, Producer, producer};
use crate::scenario::tables::resource::{RESOURCE, RESOURCE_OVERRIDE, Resource};
use crate::scenario::tables::top_level::field;
use crate::scenario::tree::Node;
use crate::selector::Dialect;

/// What every design starts from.
pub(super) struct Base<'a> {
    pub broker: Option<Fields<'a>>,
    pub producers: Named<'a>,
    pub consumers: Named<'a>,
    pub resources: Named<'a>,
    pub folder: Folder<'a>,
    pub limits: Limits,
    pub traffic: f64,
}

impl Base<'_> {
    pub fn design(&self, fields: Fields, budget: &mut Budget) -> Result<Design> {
        let name = fields.name()?.to_owned();
        let layers = self.broker_layers(fields.optional_table("broker")?)?;
        let broker = BrokerSettings::read(layers.settings())?;
        let clients = self.clients(fields, &broker, budget)?;
        let kind = fields.or("kind", Kind::Queue, Field::word)?;
        let context = LayoutContext {
            layers: &layers,
            dialect: broker.dialect,
            kind,
            producers: &clients.producers,
            consumers: &clients.consumers,
            consumer_tables: &self.consumers,
        };
        let layout = layout::read(fields, &context)?;
        let mut design = Design::read(fields, name, kind, layout, broker, clients)?;
        if let Layout::VirtualTopic { .. } = design.layout {
            (design.kind, design.routing, design.fan_out) = (Kind::Queue, Routing::Broker, true);
        }
        coherence::check_routing(&design, fields)?;
        if design.routing == Routing::Broker
            && design.broker.lacks.blocking_behind_router()
            && design.blocks_by_destination()
        {
            design.routing = Routing::Producer;
            design.lacks_router = true;
        }
        coherence::check_redelivery_takes_time(&design, &self.consumers)?;
        coherence::check_durable_invokers(&design, &self.consumers)?;
        Ok(design)
    }

    /// Checks the producers and consumers that no design uses, so that their mistakes are reported too.
    pub fn check_unused(&self, designs: &[Design], budget: &mut Budget) -> Result<()> {
        let mut producers = self.producers.clone();
        let mut consumers = self.consumers.clone();
        for design in designs {
            for used in &design.producers {
                producers.swap_remove(used.name.as_str());
            }
            for used in &design.consumers {
                consumers.swap_remove(used.table.as_str());
            }
        }
        let dialect = self.broker_layers(None)?.settings().value("dialect", Field::word)?;
        budget.begin_design();
        for table in producers.into_values() {
            self.producer(table, dialect)?;
        }
        for table in consumers.into_values() {
            consumer(table, dialect, budget)?;
            chains::check_reference(table, "uses", "resource", &self.resources)?;
        }
        Ok(())
    }

    /// The profile, with `[broker]` on top of it and a design's `overrides` on top of that.
    fn broker_layers(&self, overrides: Option<Fields>) -> Result<Layers> {
        let tables: Vec<Fields> = self.broker.into_iter().chain(overrides).collect();
        let choice = tables.iter().rev().find_map(|table| table.get("profile"));
        let mut layers = profiles::load(choice, self.folder)?;
        // With another broker's way of matching, it is no broker that exists.
        let usual: Matching = layers.settings().value("matching", Field::word)?;
        if let Some(matching) = tables.iter().rev().find_map(|table| table.get("matching"))
            && matching.word::<Matching>()? != usual
        {
            layers.lacks = Lacks::default();
        }
        for table in tables {
            layers.add_scenario(table, BROKER_WIDE)?;
            layers.add_scenario(table, PER_DESTINATION)?;
        }
        Ok(layers)
    }

    fn clients(
        &self,
        design: Fields,
        broker: &BrokerSettings,
        budget: &mut Budget,
    ) -> Result<Clients> {
        let overrides = design.get("producer");
        let overridden =
            Overridden::new(&self.producers, &PRODUCER, overrides, &PRODUCER_OVERRIDE)?;
        let mut tables = Vec::new();
        let mut unlinked = Vec::new();
        for (name, &table) in &self.producers {
            if let Some(fields) = overridden.enabled(name, table)? {
                unlinked.push(self.producer(fields, broker.dialect)?.scaled(self.traffic));
                tables.push(fields);
            }
        }
        if unlinked.iter().all(|producer| producer.after().is_some()) {
            let which = if unlinked.is_empty() { "" } else { " without `after`" };
            let cause = format!("design `{}` has no enabled producer{which}", design.name()?);
            return Err(design.error(cause));
        }
        let consumers = self.enabled_consumers(design, broker, &unlinked, budget)?;
        for (producer, &fields) in unlinked.iter().zip(&tables) {
            chains::check_when(producer, fields, &unlinked)?;
        }
        let mut producers = Vec::new();
        for (producer, fields) in unlinked.into_iter().zip(tables) {
            producers.extend(chains::link(producer, fields, &consumers)?);
        }
        Ok(Clients { producers, consumers, resources: self.resources(design)? })
    }

    fn producer(&self, fields: Fields, dialect: Dialect) -> Result<Producer> {
        chains::check_reference(fields, "after", "consumer", &self.consumers)?;
        producer(fields, self.folder, dialect)
    }

    fn resources(&self, design: Fields) -> Result<Vec<Resource>> {
        let overrides = design.get("resource");
        let overridden =
            Overridden::new(&self.resources, &RESOURCE, overrides, &RESOURCE_OVERRIDE)?;
        let mut resources = Vec::new();
        for (name, &table) in &self.resources {
            resources.push(Resource::read(overridden.table(name, table)?)?);
        }
        Ok(resources)
    }

    fn enabled_consumers(
        &self,
        design: Fields,
        broker: &BrokerSettings,
        producers: &[Producer],
        budget: &mut Budget,
    ) -> Result<Vec<Consumer>> {
        let overrides = design.get("consumer");
        let overridden =
            Overridden::new(&self.consumers, &CONSUMER, overrides, &CONSUMER_OVERRIDE)?;
        let mut consumers = Vec::new();
        budget.begin_design();
        for (name, &table) in &self.consumers {
            let Some(mut fields) = overridden.enabled(name, table)? else { continue };
            let stripped = broker.lacks.strip(fields.node);
            if let Some(node) = &stripped {
                // A mistake is refused even in a value that is then ignored.
                consumer(fields, broker.dialect, &mut budget.clone())?;
                fields = field(name, node).fields(&CONSUMER)?;
            }
            let consumer = consumer(fields, broker.dialect, budget)?;
            chains::check_reference(fields, "uses", "resource", &self.resources)?;
            if let Some(service) = fields.get("service")
                && let Some(property) = service.node.get("from")
            {
                coherence::check_property(Field::plain("from", property), producers)?;
            }
            consumers.extend(with_parts(consumer, fields, &broker.lacks, budget)?);
        }
        coherence::check_group_names(&consumers, &self.consumers)?;
        Ok(consumers)
    }
}

/// The producers, consumers or resources that one design overrides, with the overrides merged in.
struct Overridden<'a> {
    section: &'static Section,
    by_name: HashMap<&'a str, Node>,
}

impl<'a> Overridden<'a> {
    fn new(
        tables: &Named,
        section: &'static Section,
        overrides: Option<Field<'a>>,
        override_section: &'static Section,
    ) -> Result<Self> {
        let mut by_name = HashMap::new();
        let Some(overrides) = overrides else { return Ok(Self { section, by_name }) };
        if !overrides.node.items().is_empty() {
            let help = format!("name the one to change in its heading: {}", override_section.title);
            return Err(overrides.must_be("a table").help(help));
        }
        for entry in overrides.entries()? {
            let Some(table) = tables.get(entry.key) else {
                let known = tables.keys().copied();
                return Err(entry.node.key_origin.unknown_name(overrides.key, entry.key, known));
            };
            let checked = entry.fields(override_section)?;
            by_name.insert(entry.key, merged(table.node, checked.node, Shape::Table(section)));
        }
        Ok(Self { section, by_name })
    }

    /// The scenario's `table` of this `name` as the design has it.
    fn table<'s>(&'s self, name: &'s str, table: Fields<'s>) -> Result<Fields<'s>> {
        match self.by_name.get(name) {
            Some(node) => field(name, node).fields(self.section),
            None => Ok(table),
        }
    }

    /// [`Self::table`], unless that is disabled.
    fn enabled<'s>(&'s self, name: &'s str, table: Fields<'s>) -> Result<Option<Fields<'s>>> {
        let fields = self.table(name, table)?;
        Ok(fields.or("enabled", true, Field::flag)?.then_some(fields))
    }
}
