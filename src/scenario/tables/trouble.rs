//! What goes wrong with a consumer, and when: `offline`, `crashes`, `failing`, `hung`, `slow` and `rolling`.

use std::ops::Range;

use crate::Result;
use crate::engine::{SimTime, Span};
use crate::order::Order;
use crate::scenario::declare::keys;
use crate::scenario::field::{Field, Fields};
use crate::scenario::shape::Shape::{Limit, List, Number};
use crate::scenario::shape::{DURATION, Section, Shape};

pub(super) const SPANS: Shape = List(&List(&DURATION));

pub(in crate::scenario) static ROLLING: Section = Section::new(
    "`rolling`",
    &[keys! {
        /// When the first instance closes.
        at: DURATION;
        /// How long each is away. The next closes as it comes back.
        each: DURATION;
    }],
)
.requiring(&["at", "each"]);

/// A deployment that replaces the instances of a consumer one after another.
#[derive(Clone, Copy, Debug)]
pub(crate) struct Rolling {
    pub at: SimTime,
    pub each: Span,
}

impl Rolling {
    pub(super) fn read(field: Field) -> Result<Self> {
        let fields = field.fields(&ROLLING)?;
        let at = fields.required("at")?.instant()?;
        Ok(Self { at, each: fields.required("each")?.positive_span()? })
    }

    /// When the `nth` instance is away, counted from 0.
    pub fn away(self, nth: u32) -> Range<SimTime> {
        let closes = self.at + self.each * u64::from(nth);
        closes..closes + self.each
    }
}

pub(in crate::scenario) static SLOWDOWN: Section = Section::new(
    "a span of `slow`",
    &[keys! {
        /// When it begins. Default: 0s.
        from: DURATION;
        /// When it ends. Default: never.
        to: Limit(&DURATION);
        /// Service takes this many times as long.
        times: Number;
    }],
)
.requiring(&["times"]);

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum TroubleKind {
    /// Its instances are closed.
    Offline,
    /// They are gone without closing, in the middle of their work.
    Crashed,
    /// Every delivery fails.
    Failing,
    /// It stays connected and finishes nothing.
    Hung,
    /// Its service takes longer.
    Slow,
}

impl TroubleKind {
    pub const ALL: [Self; 5] =
        [Self::Offline, Self::Crashed, Self::Failing, Self::Hung, Self::Slow];

    /// The consumer's key that lists troubles of this kind.
    pub fn key(self) -> &'static str {
        match self {
            Self::Offline => "offline",
            Self::Crashed => "crashes",
            Self::Failing => "failing",
            Self::Hung => "hung",
            Self::Slow => "slow",
        }
    }

    /// As in "the outage of `refunds`".
    pub fn noun(self) -> &'static str {
        match self {
            Self::Offline => "outage",
            Self::Crashed => "crash",
            Self::Failing => "failures",
            Self::Hung => "hang",
            Self::Slow => "slowdown",
        }
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) struct Trouble {
    pub kind: TroubleKind,
    pub during: Range<SimTime>,
    /// Service takes this many times as long. It is 1 for all kinds but [`TroubleKind::Slow`].
    pub times: f64,
}

/// A consumer's troubles, by kind and then by time. No two of one kind overlap.
#[derive(Clone, Debug, Default)]
pub(crate) struct Troubles(Vec<Trouble>);

impl Troubles {
    /// A kind whose key is not among `fields` is taken from `inherited`.
    pub(super) fn read(fields: Fields, inherited: &Self) -> Result<Self> {
        let mut troubles = Vec::new();
        for kind in TroubleKind::ALL {
            match fields.get(kind.key()) {
                None => troubles.extend_from_slice(inherited.of(kind)),
                Some(field) if kind == TroubleKind::Slow => troubles.extend(slowdowns(field)?),
                Some(field) => {
                    for during in spans(field)? {
                        troubles.push(Trouble { kind, during, times: 1.0 });
                    }
                }
            }
        }
        Ok(Self(troubles))
    }

    /// Only the spans of `slow`.
    pub(super) fn slow(field: Field) -> Result<Self> {
        slowdowns(field).map(Self)
    }

    pub fn all(&self) -> &[Trouble] {
        &self.0
    }

    /// The troubles of one kind, in order of time.
    #[inline]
    pub fn of(&self, kind: TroubleKind) -> &[Trouble] {
        let start = self.0.partition_point(|trouble| trouble.kind < kind);
        let end = self.0.partition_point(|trouble| trouble.kind <= kind);
        &self.0[start..end]
    }

    #[inline]
    pub fn has(&self, kind: TroubleKind) -> bool {
        !self.of(kind).is_empty()
    }

    /// The troubles of `kind` that are under way at `now` or still to come.
    #[inline]
    pub fn remaining(&self, kind: TroubleKind, now: SimTime) -> &[Trouble] {
        let troubles = self.of(kind);
        &troubles[troubles.partition_point(|trouble| trouble.during.end <= now)..]
    }

    /// The trouble of `kind` that is under way at `now`.
    #[inline]
    pub fn at(&self, kind: TroubleKind, now: SimTime) -> Option<&Trouble> {
        self.remaining(kind, now).first().filter(|trouble| trouble.during.start <= now)
    }
}

/// The spans of `slow`, in order of time.
fn slowdowns(field: Field) -> Result<Vec<Trouble>> {
    let mut written = Vec::new();
    for item in field.list()? {
        let help = r#"write it like [{ from = "10s", to = "40s", times = 20 }]"#;
        let fields = item.fields(&SLOWDOWN).map_err(|error| error.help(help))?;
        let during = fields.lifetime("from", "to")?;
        let times = fields.required("times")?.number_in(0.001..=1e6)?;
        written.push((Trouble { kind: TroubleKind::Slow, during, times }, item));
    }
    written.order_by_key(|(slowdown, _)| slowdown.during.start);
    let mut slowdowns: Vec<Trouble> = Vec::new();
    for (slowdown, item) in written {
        if let Some(previous) = slowdowns.last()
            && slowdown.during.start < previous.during.end
        {
            let error = item.error("two spans of `slow` overlap");
            return Err(error.help("end one, with `to`, where the next begins"));
        }
        slowdowns.push(slowdown);
    }
    Ok(slowdowns)
}

/// A list of `[FROM, TO]`, sorted, and merged where they touch or overlap.
pub(super) fn spans(field: Field) -> Result<Vec<Range<SimTime>>> {
    let mut written = Vec::new();
    for pair in field.list()? {
        if pair.node.items().len() != 2 {
            let error = pair.error(format!("`{}` must be a list of pairs", pair.key));
            return Err(error.help(r#"write it like [["10s", "20s"], ["50s", "55s"]]"#));
        }
        let (start, end) = pair.bounds(Field::instant)?;
        if start < end {
            written.push(start..end);
        }
    }
    written.order_by_key(|span| span.start);
    let mut merged: Vec<Range<SimTime>> = Vec::new();
    for span in written {
        match merged.last_mut() {
            Some(last) if span.start <= last.end => last.end = last.end.max(span.end),
            _ => merged.push(span),
        }
    }
    Ok(merged)
}
