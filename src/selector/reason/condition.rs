//! Some values of one property, as selector text that both dialects read alike.
//!
//! The dialects part on `<>` and `NOT LIKE` across types, so those are written only where the
//! property has one type, or behind a guard.

use std::collections::BTreeSet;

use smol_str::SmolStr;

use super::phrase::{Phrase, term};
use super::term::starting_with;
use super::{Point, Type};
use crate::selector::Value;
use crate::selector::value::Quoted;

/// What the text has to say of a value.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Mark {
    In,
    Out,
    /// No message has it, so whatever is shorter will do.
    Either,
}

/// A mark for every value: each entry holds up to the next, and the first starts at NULL.
pub(super) struct Marks(pub Vec<(Point, Mark)>);

/// Values `first..=last` of one numeric type; an end is open where nothing lies beyond it.
struct Run {
    first: Option<Value>,
    last: Option<Value>,
}

impl Marks {
    pub fn at(&self, value: Value) -> Mark {
        let point = Point::new(value);
        self.0[self.0.partition_point(|(start, _)| *start <= point) - 1].1
    }

    /// The entries that cover one type.
    fn of(&self, kind: Type) -> Vec<(Point, Mark)> {
        let first = kind.first();
        let later = self.0.iter().filter(|(start, _)| start.type_of() == kind && *start > first);
        [(first.clone(), self.at(first.value().clone()))]
            .into_iter()
            .chain(later.cloned())
            .collect()
    }

    fn has(&self, kinds: &[Type], mark: Mark) -> bool {
        kinds.iter().any(|&kind| self.of(kind).iter().any(|entry| entry.1 == mark))
    }

    /// The condition on the property `name`. `prefixes` are those that LIKE has tested it for.
    pub fn condition(&self, name: &str, prefixes: &BTreeSet<SmolStr>) -> Phrase {
        let null = self.at(Value::Null);
        if !self.has(&Type::ALL[1..], Mark::Out) {
            return if null == Mark::Out { term!("{name} IS NOT NULL") } else { Phrase::TRUE };
        }
        let flags = [(true, "TRUE"), (false, "FALSE")]
            .into_iter()
            .filter(|(flag, _)| self.at(Value::Bool(*flag)) == Mark::In)
            .map(|(_, word)| term!("{name} = {word}"));
        let missing = (null == Mark::In).then(|| term!("{name} IS NULL"));
        Phrase::any(flags.chain([self.numbers(name), self.strings(name, prefixes)]).chain(missing))
    }

    fn numbers(&self, name: &str) -> Phrase {
        let has_reals = self.has(&[Type::Double], Mark::In) || self.has(&[Type::Double], Mark::Out);
        let line = self.of(if has_reals { Type::Double } else { Type::Long });
        let taken = Phrase::any(runs(&line, Mark::In).iter().map(|run| run.inside(name)));
        if taken == Phrase::FALSE || self.has(&[Type::Bool, Type::Text], Mark::Out) {
            return taken;
        }
        let holes = runs(&line, Mark::Out);
        let spared = Phrase::all(holes.iter().map(|run| run.outside(name)));
        if !holes.is_empty() && spared.length() < taken.length() { spared } else { taken }
    }

    fn strings(&self, name: &str, prefixes: &BTreeSet<SmolStr>) -> Phrase {
        let mut regions = self.regions(prefixes);
        let constants: BTreeSet<SmolStr> = (self.of(Type::Text).iter())
            .filter_map(|(start, _)| match start.value() {
                Value::Text(text) => Some(text.strip_suffix('\0').unwrap_or(text).into()),
                _ => None,
            })
            .collect();
        let mut taken = Vec::new();
        for constant in constants {
            let region = innermost(&mut regions, &constant);
            match (region.taken, self.at(Value::Text(constant.clone()))) {
                (false, Mark::In) => taken.push(constant),
                (true, Mark::Out) => region.spared.push(constant),
                _ => {}
            }
        }
        let listed = match &taken[..] {
            [] => Phrase::FALSE,
            [only] => term!("{name} = {}", Quoted(only)),
            several => term!("{name} IN ({})", list(several)),
        };
        let guard = self.has(&[Type::Bool, Type::Long, Type::Double], Mark::Out);
        let regions = regions.iter().filter(|region| region.taken);
        Phrase::any([listed].into_iter().chain(regions.map(|region| region.inside(name, guard))))
    }

    /// All strings, then each prefix whose strings are marked otherwise than those around them.
    fn regions(&self, prefixes: &BTreeSet<SmolStr>) -> Vec<Region> {
        // A string with this prefix that no selector names.
        let typical = |prefix: &str| self.at(Value::Text(format!("{prefix}\0\u{1}").into()));
        let mut regions = vec![Region::new(SmolStr::default(), typical("") == Mark::In)];
        for prefix in prefixes {
            let around = innermost(&mut regions, prefix);
            if typical(prefix) == if around.taken { Mark::Out } else { Mark::In } {
                around.holes.push(prefix.clone());
                let taken = !around.taken;
                regions.push(Region::new(prefix.clone(), taken));
            }
        }
        regions
    }
}

/// The strings with one prefix, less the regions inside it.
struct Region {
    prefix: SmolStr,
    taken: bool,
    holes: Vec<SmolStr>,
    spared: Vec<SmolStr>,
}

impl Region {
    fn new(prefix: SmolStr, taken: bool) -> Self {
        Self { prefix, taken, holes: Vec::new(), spared: Vec::new() }
    }

    fn inside(&self, name: &str, guard: bool) -> Phrase {
        let bare = self.holes.is_empty() && self.spared.is_empty();
        let start = (guard || bare || !self.prefix.is_empty())
            .then(|| term!("{name} LIKE {}", starting_with(&self.prefix)));
        let holes = self.holes.iter().map(|hole| term!("{name} NOT LIKE {}", starting_with(hole)));
        let spared = match &self.spared[..] {
            [] => Phrase::TRUE,
            [only] => term!("{name} <> {}", Quoted(only)),
            several => term!("{name} NOT IN ({})", list(several)),
        };
        Phrase::all(start.into_iter().chain(holes).chain([spared]))
    }
}

fn innermost<'a>(regions: &'a mut [Region], text: &str) -> &'a mut Region {
    let index = regions.iter().rposition(|region| text.starts_with(&*region.prefix));
    &mut regions[index.unwrap_or(0)]
}

/// The stretches of `line` that have `mark`, joined across values that do not matter.
fn runs(line: &[(Point, Mark)], mark: Mark) -> Vec<Run> {
    let cared: Vec<usize> = (0..line.len()).filter(|&at| line[at].1 != Mark::Either).collect();
    let stretches: Vec<_> = cared.chunk_by(|&a, &b| line[a].1 == line[b].1).collect();
    let run = |(index, stretch): (usize, &&[usize])| Run {
        first: (index > 0).then(|| line[stretch[0]].0.value().clone()),
        last: (index + 1 < stretches.len())
            .then(|| step(line[stretch[stretch.len() - 1] + 1].0.value(), false)),
    };
    let stretches = stretches.iter().enumerate();
    stretches.filter(|(_, stretch)| line[stretch[0]].1 == mark).map(run).collect()
}

impl Run {
    fn inside(&self, name: &str) -> Phrase {
        let lower = self.first.as_ref().map(|first| bound(first, false));
        let upper = self.last.as_ref().map(|last| bound(last, true));
        match (lower, upper) {
            (None, None) => Phrase::any([term!("{name} < 0"), term!("{name} >= 0")]),
            (Some(_), Some(_)) if let Some(only) = self.only() => term!("{name} = {only}"),
            (Some(_), Some(_)) if let Some(ends) = self.between() => term!("{name} {ends}"),
            (lower, upper) => {
                Phrase::all(lower.into_iter().chain(upper).map(|bound| term!("{name} {bound}")))
            }
        }
    }

    fn outside(&self, name: &str) -> Phrase {
        if let Some(only) = self.only() {
            return term!("{name} <> {only}");
        }
        let below = self.first.as_ref().map(|first| bound(&step(first, false), true));
        let above = self.last.as_ref().map(|last| bound(&step(last, true), false));
        Phrase::any(below.into_iter().chain(above).map(|bound| term!("{name} {bound}")))
    }

    fn only(&self) -> Option<String> {
        self.first.as_ref().filter(|_| self.first == self.last).map(literal)
    }

    /// Not for reals whose ends are a hair's breadth from round ones.
    fn between(&self) -> Option<String> {
        let (first, last) = (self.first.as_ref()?, self.last.as_ref()?);
        let plain =
            Type::of(first) == Type::Long || (is_roundest(first, false) && is_roundest(last, true));
        plain.then(|| format!("BETWEEN {} AND {}", literal(first), literal(last)))
    }
}

/// `<= 25` or `< 1000` for an upper bound, whichever has the rounder number.
fn bound(end: &Value, upper: bool) -> String {
    let sign = if upper { '<' } else { '>' };
    if is_roundest(end, upper) {
        format!("{sign}= {}", literal(end))
    } else {
        format!("{sign} {}", literal(&step(end, upper)))
    }
}

/// Whether `number` has no more digits than its neighbour above (`up`) or below.
fn is_roundest(number: &Value, up: bool) -> bool {
    let digits = |number: &Value| literal(number).trim_matches(['-', '0']).len();
    digits(number) <= digits(&step(number, up))
}

fn step(number: &Value, up: bool) -> Value {
    match *number {
        Value::Long(whole) => Value::Long(whole.saturating_add(if up { 1 } else { -1 })),
        Value::Double(real) => Value::Double(if up { real.next_up() } else { real.next_down() }),
        ref other => other.clone(),
    }
}

/// A whole real is written without its point, since the two compare alike.
fn literal(number: &Value) -> String {
    match *number {
        Value::Double(real) if real.fract() == 0.0 && real.abs() < 1e15 => {
            (real as i64).to_string()
        }
        _ => number.to_string(),
    }
}

fn list(texts: &[SmolStr]) -> String {
    texts.iter().map(|text| Quoted(text).to_string()).collect::<Vec<_>>().join(", ")
}
