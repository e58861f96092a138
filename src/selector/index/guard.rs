//! The values that a selector can be filed under.

use std::hash::{Hash, Hasher};

use indexmap::IndexMap;
use rustc_hash::FxHashMap;
use smol_str::SmolStr;

use super::ranges::Bounds;
use crate::selector::syntax::{Comparison, Expr};
use crate::selector::{Dialect, Schema, Selector, Slot, Value};

/// A value as it is filed. Values that are equal, as 1 and 1.0 are, have one key.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub(super) enum Key {
    Scalar(Scalar),
    Text(SmolStr),
    /// Text that begins so.
    Prefix(SmolStr),
    /// Numbers whose nearest double is within these.
    Range(Bounds),
}

impl Key {
    fn new(value: &Value) -> Option<Self> {
        match value {
            Value::Text(text) => Some(Self::Text(text.clone())),
            Value::Double(number) if number.is_nan() => None,
            _ => Scalar::new(value).map(Self::Scalar),
        }
    }

    /// Whether all values with this key are equal. Longs from 2^53 on share doubles, and ActiveMQ
    /// tells the two zeros apart.
    fn is_exact(&self) -> bool {
        match *self {
            Self::Scalar(Scalar::Number(bits)) => {
                bits != 0 && f64::from_bits(bits).abs() < (1u64 << f64::MANTISSA_DIGITS) as f64
            }
            Self::Scalar(_) | Self::Text(_) => true,
            Self::Prefix(_) | Self::Range(_) => false,
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scalar {
    Bool(bool),
    /// The bits of the nearest double.
    Number(u64),
}

impl Scalar {
    #[inline]
    pub fn new(value: &Value) -> Option<Self> {
        match value {
            Value::Bool(flag) => Some(Self::Bool(*flag)),
            // Adding zero turns -0.0 into 0.0.
            _ => value.as_f64().map(|number| Self::Number((number + 0.0).to_bits())),
        }
    }
}

impl Hash for Scalar {
    #[inline]
    fn hash<H: Hasher>(&self, state: &mut H) {
        state.write_u64(match *self {
            Self::Bool(flag) => flag.into(),
            // Whole numbers differ only in their high bits, which a multiplying hash mixes worst.
            Self::Number(bits) => bits ^ (bits >> 32),
        });
    }
}

/// Values of which a message must have one for a condition to be true.
pub(super) struct Guard {
    pub keys: Vec<(Slot, Key)>,
    /// Whether having one also makes it true.
    pub is_sufficient: bool,
}

/// For each selector, the guard whose keys the fewest other selectors share.
pub(super) fn choose(selectors: &[Option<&Selector>], schema: &Schema) -> Vec<Option<Guard>> {
    let (mentions, dialect) = (FxHashMap::default(), Dialect::default());
    let mut finder = GuardFinder { schema, mentions, dialect, selectors: selectors.len() };
    for selector in selectors.iter().flatten() {
        finder.dialect = selector.dialect();
        finder.count(selector.syntax());
    }
    let guard = |selector: &Option<&Selector>| {
        finder.dialect = (*selector)?.dialect();
        finder.guard((*selector)?.syntax())
    };
    selectors.iter().map(guard).collect()
}

struct GuardFinder<'a> {
    schema: &'a Schema,
    mentions: FxHashMap<(Slot, Key), usize>,
    /// That of the selector in hand.
    dialect: Dialect,
    selectors: usize,
}

impl GuardFinder<'_> {
    fn count(&mut self, expr: &Expr) {
        let keys = match expr {
            Expr::And(terms) | Expr::Or(terms) => {
                terms.iter().for_each(|term| self.count(term));
                Some(self.joint_ranges(terms)).filter(|_| matches!(expr, Expr::And(_)))
            }
            _ => self.term_keys(expr),
        };
        for key in keys.into_iter().flatten() {
            *self.mentions.entry(key).or_default() += 1;
        }
    }

    /// About how many selectors a message with this key would be tried on, doubled. Of two that seem
    /// alike, a single value is the narrower.
    fn crowd(&self, key: &(Slot, Key)) -> usize {
        match key.1 {
            Key::Range(bounds) if !bounds.is_finite() => self.selectors,
            Key::Range(_) | Key::Prefix(_) => 2 * self.mentions[key] + 1,
            _ => 2 * self.mentions[key],
        }
    }

    fn guard(&self, expr: &Expr) -> Option<Guard> {
        match expr {
            Expr::And(terms) => {
                let joint = self.joint_ranges(terms).into_iter().map(|key| vec![key]);
                let each = terms.iter().filter_map(|term| Some(self.guard(term)?.keys));
                let crowd = |keys: &Vec<_>| keys.iter().map(|key| self.crowd(key)).sum::<usize>();
                Some(Guard { keys: joint.chain(each).min_by_key(crowd)?, is_sufficient: false })
            }
            Expr::Or(terms) => {
                let mut all = Guard { keys: Vec::new(), is_sufficient: true };
                for term in terms {
                    let guard = self.guard(term)?;
                    all.keys.extend(guard.keys);
                    all.is_sufficient &= guard.is_sufficient;
                }
                Some(all)
            }
            _ => self.term_keys(expr).map(|keys| {
                let is_sufficient = keys.iter().all(|(_, key)| key.is_exact());
                Guard { keys, is_sufficient }
            }),
        }
    }

    /// For each property that some of `terms` bound, what is within all those bounds.
    fn joint_ranges(&self, terms: &[Expr]) -> Vec<(Slot, Key)> {
        let mut ranges = IndexMap::<Slot, Bounds>::new();
        for (slot, key) in terms.iter().filter_map(|term| self.term_keys(term)).flatten() {
            if let Key::Range(bounds) = key {
                ranges.entry(slot).and_modify(|it| *it = it.within(bounds)).or_insert(bounds);
            }
        }
        ranges.into_iter().map(|(slot, bounds)| (slot, Key::Range(bounds))).collect()
    }

    /// The keys of a term that sets a property against constants. It has none if no message has the property.
    fn term_keys(&self, term: &Expr) -> Option<Vec<(Slot, Key)>> {
        let number = |expr: &Expr| expr.constant(self.dialect)?.as_f64().filter(|it| !it.is_nan());
        let (name, keys) = match term {
            Expr::In { identifier, list, negated: false } => {
                (identifier, list.iter().cloned().map(Key::Text).collect())
            }
            Expr::Compare { left, comparison, right } => {
                let (name, comparison, other) = match (&**left, &**right) {
                    (Expr::Identifier(name), other) => (name, *comparison, other),
                    (other, Expr::Identifier(name)) => (name, comparison.mirrored(), other),
                    _ => return None,
                };
                let key = match comparison {
                    Comparison::NotEqual => return None,
                    Comparison::Equal => Key::new(&other.constant(self.dialect)?)?,
                    Comparison::Less | Comparison::LessOrEqual => {
                        Key::Range(Bounds { high: number(other)?, ..Bounds::ALL })
                    }
                    Comparison::Greater | Comparison::GreaterOrEqual => {
                        Key::Range(Bounds { low: number(other)?, ..Bounds::ALL })
                    }
                };
                (name, vec![key])
            }
            Expr::Between { operand, low, high, negated: false }
                if let Expr::Identifier(name) = &**operand =>
            {
                (name, vec![Key::Range(Bounds { low: number(low)?, high: number(high)? })])
            }
            Expr::Like { operand, pattern, negated: false }
                if let Expr::Identifier(name) = &**operand =>
            {
                (name, vec![Key::Prefix(pattern.prefix()?)])
            }
            _ => return None,
        };
        let slot = self.schema.slot(name);
        Some(keys.into_iter().filter_map(|key| Some((slot?, key))).collect())
    }
}
