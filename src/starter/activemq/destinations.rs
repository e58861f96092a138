//! Which policy governs which destination, and where composite destinations forward to.

use super::policy::{Policy, Surroundings};
use super::wildcard;
use super::xml::Element;
use crate::Result;
use crate::scenario::Kind;
use crate::selector::{Dialect, Selector};
use crate::starter::draft::{Consumer, Design, unique};
use crate::starter::sheet::{self, Line};
use crate::text::toml_string;

const KINDS: [(Kind, &str); 2] = [(Kind::Queue, "queue"), (Kind::Topic, "topic")];
/// Each becomes a design, and more than this cannot be read side by side.
const MOST_DESIGNS: usize = 12;
const MOST_TARGETS: usize = 1000;
const MOST_ENTRIES: usize = 5000;

/// A destination, and how its policy differs from `[broker]`.
pub(in crate::starter) struct Destination {
    /// For a policy entry, its pattern.
    pub name: String,
    pub kind: Kind,
    changes: Vec<Line>,
}

pub(in crate::starter) struct Composite {
    pub name: String,
    /// At least one.
    pub targets: Vec<Target>,
}

pub(in crate::starter) struct Target {
    pub destination: Destination,
    pub filter: Option<Selector>,
}

pub(in crate::starter) fn kind_line(kind: Kind) -> Line {
    Line::text("kind", kind.noun())
}

impl Destination {
    pub fn add_to<'a>(
        &self,
        design: &mut Design,
        accepts: Option<&Selector>,
        readers: impl Iterator<Item = &'a Consumer>,
    ) {
        // A scenario states a prefetch for the whole broker or for a consumer.
        let (prefetches, settings): (Vec<_>, Vec<_>) =
            self.changes.iter().cloned().partition(|it| it.key.ends_with("_prefetch"));
        let prefetch = prefetches.into_iter().find(|line| line.key != "durable_prefetch");
        let mut names = Vec::new();
        for reader in readers {
            names.push(toml_string(&reader.name));
            // As on the broker, a consumer that asks for a prefetch keeps it.
            if let Some(line) =
                prefetch.clone().filter(|_| reader.lines.iter().all(|it| it.key != "prefetch"))
            {
                design.change(&reader.name, Line { key: "prefetch".to_owned(), ..line });
            }
            if self.kind == Kind::Topic {
                design.share(reader);
            }
        }
        let mut lines = vec![kind_line(self.kind)];
        lines.extend(accepts.map(|filter| Line::text("accepts", filter.source())));
        lines.push(Line::toml("consumers", sheet::list(names)));
        lines.extend(settings);
        let name =
            unique(&self.name, |name| design.destinations.iter().any(|(other, _)| other == name));
        design.destinations.push((name, lines));
    }

    pub(super) fn changes(&self) -> &[Line] {
        &self.changes
    }
}

struct Entry<'x> {
    element: Element<'x>,
    kind: Kind,
    /// `None` for the default entry, which covers what no other does.
    pattern: Option<&'x str>,
    policy: Policy,
}

pub(super) struct Policies<'x> {
    entries: Vec<Entry<'x>>,
    bare: Policy,
    /// What `[broker]` states: the policy of a queue that no entry singles out.
    pub base: Policy,
}

impl<'x> Policies<'x> {
    pub fn read(broker: Element<'x>, surroundings: Surroundings<'x>) -> Result<Self> {
        let mut entries: Vec<Entry> = Vec::new();
        for element in broker.all("policyEntry") {
            for (kind, pattern) in scope(element) {
                if entries.len() == MOST_ENTRIES {
                    return Err(element.error(format!(
                        "there are more than {MOST_ENTRIES} policy entries, which is the limit"
                    )));
                }
                entries.push(Entry {
                    element,
                    kind,
                    pattern,
                    policy: Policy::read(element, kind, surroundings)?,
                });
            }
        }
        let mut policies =
            Self { entries, bare: Policy::bare(surroundings), base: Policy::default() };
        let of_any = |kind| policies.of(kind, ">").clone();
        policies.base = of_any(Kind::Queue).with_topic_keys(&of_any(Kind::Topic));
        Ok(policies)
    }

    fn entry_for(&self, kind: Kind, name: &str) -> Option<&Entry<'x>> {
        let of_kind = || self.entries.iter().filter(move |entry| entry.kind == kind);
        let covering = of_kind().filter_map(|entry| Some((entry.pattern?, entry)));
        // `>` stands for any name here, and `*` covers only some.
        let covers =
            |pattern: &str| pattern == name || name != ">" && wildcard::matches(pattern, name);
        let chosen =
            covering.filter(|(pattern, _)| covers(pattern)).min_by(|(one, _), (other, _)| {
                (*other == name).cmp(&(*one == name)).then_with(|| wildcard::precedence(one, other))
            });
        chosen.map(|(_, entry)| entry).or_else(|| of_kind().find(|entry| entry.pattern.is_none()))
    }

    fn of(&self, kind: Kind, name: &str) -> &Policy {
        self.entry_for(kind, name).map_or(&self.bare, |entry| &entry.policy)
    }

    fn destination(&self, kind: Kind, name: &str) -> Destination {
        Destination {
            name: name.to_owned(),
            kind,
            changes: self.of(kind, name).changes_from(&self.base, kind),
        }
    }

    /// A destination for each entry that `[broker]` does not already state, and that governs none
    /// of the `composites`' targets.
    pub fn exceptions(&self, composites: &[Composite]) -> Vec<Destination> {
        let targets = composites.iter().flat_map(|it| &it.targets).map(|it| &it.destination);
        let shown: Vec<_> = targets.filter_map(|it| self.entry_for(it.kind, &it.name)).collect();
        let mut exceptions = Vec::new();
        for entry in
            self.entries.iter().filter(|&entry| !shown.iter().any(|&it| std::ptr::eq(it, entry)))
        {
            let name = entry.pattern.unwrap_or(">");
            let destination = self.destination(entry.kind, name);
            if self.entry_for(entry.kind, name).is_some_and(|chosen| !std::ptr::eq(chosen, entry)) {
                // A default entry may still govern the other kind of destination.
                if entry.pattern.is_some()
                    || KINDS.iter().all(|&(kind, _)| {
                        self.entry_for(kind, ">").is_some_and(|it| it.pattern.is_some())
                    })
                {
                    entry.element.set_aside(
                        "another entry is for the same destinations, and is used instead",
                    );
                }
            } else if !destination.changes.is_empty() && exceptions.len() == MOST_DESIGNS {
                entry
                    .element
                    .set_aside(format!("`{name}` would be one more design than {MOST_DESIGNS}"));
            } else if !destination.changes.is_empty() {
                exceptions.push(destination);
            }
        }
        exceptions
    }

    pub fn composites(&self, broker: Element) -> Result<Vec<Composite>> {
        let mut composites = Vec::new();
        for element in broker.descendants() {
            let kind = match element.name() {
                "compositeQueue" => Kind::Queue,
                "compositeTopic" => Kind::Topic,
                _ => continue,
            };
            if composites.len() == MOST_DESIGNS {
                element.set_aside(format!("it would be one more design than {MOST_DESIGNS}"));
            } else {
                composites.extend(self.composite(element, kind)?);
            }
        }
        Ok(composites)
    }

    fn composite(&self, element: Element, kind: Kind) -> Result<Option<Composite>> {
        let Some(name) = element.get("name") else { return Ok(None) };
        let mut targets = Vec::new();
        for forward in element.all("forwardTo").flat_map(Element::children) {
            if targets.len() == MOST_TARGETS {
                return Err(forward.error(format!("a composite forwards to more than {MOST_TARGETS} destinations, which is the limit")));
            }
            targets.extend(self.target(forward));
        }
        if targets.is_empty() {
            return Ok(None);
        }
        if !element.flag("forwardOnly", true)? {
            targets.push(Target { destination: self.destination(kind, name.text), filter: None });
        }
        Ok(Some(Composite { name: name.text.to_owned(), targets }))
    }

    fn target(&self, element: Element) -> Option<Target> {
        let (kind, name) = KINDS.into_iter().find_map(|(kind, noun)| match element.name() {
            "filteredDestination" => Some((kind, element.get(noun)?)),
            tag if tag == noun => Some((kind, element.get("physicalName")?)),
            _ => None,
        })?;
        let mut filter = None;
        if element.has("selector") {
            let parsed = Selector::parse(element.get("selector")?.text, Dialect::ActiveMq);
            let refuse = |error: &crate::Error| {
                element.set_aside(format!("its selector cannot be simulated: {}", error.message()))
            };
            filter = Some(parsed.inspect_err(refuse).ok()?);
        }
        Some(Target { destination: self.destination(kind, name.text), filter })
    }
}

/// The kinds and patterns that an entry is for. Commas separate several patterns.
fn scope(entry: Element<'_>) -> Vec<(Kind, Option<&str>)> {
    if entry.is_inside("defaultEntry") {
        entry.mark_used();
        return KINDS.map(|(kind, _)| (kind, None)).to_vec();
    }
    let Some((kind, names)) =
        KINDS.into_iter().find_map(|(kind, noun)| Some((kind, entry.get(noun)?)))
    else {
        return Vec::new();
    };
    let patterns = names.text.split(',').map(str::trim).filter(|pattern| !pattern.is_empty());
    patterns.map(|pattern| (kind, Some(pattern))).collect()
}
