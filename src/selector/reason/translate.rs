//! From a selector to the set of messages that it takes.

use std::collections::BTreeSet;
use std::slice;

use indexmap::IndexMap;
use rustc_hash::{FxBuildHasher, FxHashMap};
use smol_str::{SmolStr, format_smolstr};

use super::term::{Stepped, fixed_start, starting_with};
use super::{Bounded, Edge, Point, Set, Sets, Variable};
use crate::selector::pattern::Pattern;
use crate::selector::syntax::Expr;
use crate::selector::{Dialect, Schema, Selector, Truth, Value};

/// Work that each byte of a selector adds to the allowance, so that a plain one always has enough.
const WORK_PER_BYTE: usize = 64;

/// What a variable stands for.
#[derive(Debug)]
pub(crate) enum Subject {
    /// A header or property. `prefixes` are those that a LIKE has tested it for.
    Property { prefixes: BTreeSet<SmolStr> },
    /// The answer of a term that is beyond exact reasoning: TRUE, FALSE, or NULL for unknown.
    ///
    /// Sets allow it any answer. So an empty set is proof, and a set with a message in it is not.
    Opaque { term: Expr, dialect: Dialect },
}

/// Sets of messages, and the meaning of their variables.
#[derive(Debug)]
pub(crate) struct Reasoner {
    pub sets: Sets,
    /// By the name of a property, or a description of an opaque term that no name can equal.
    subjects: IndexMap<SmolStr, Subject, FxBuildHasher>,
    /// Further names for the variables of properties.
    aliases: FxHashMap<SmolStr, Variable>,
}

impl Reasoner {
    /// Sets test the properties in `first` before any other, and in that order.
    pub fn new<'a>(first: impl IntoIterator<Item = &'a str>, work: usize) -> Self {
        let mut reasoner = Self {
            sets: Sets::new(work),
            subjects: IndexMap::default(),
            aliases: FxHashMap::default(),
        };
        for name in first {
            reasoner.property(name);
        }
        reasoner
    }

    /// From now on `alias` reads the same variable as the property `name`, except in opaque terms.
    pub fn alias(&mut self, alias: &str, name: &str) {
        let variable = self.property(name);
        self.aliases.insert(alias.into(), variable);
    }

    pub fn property(&mut self, name: &str) -> Variable {
        if let Some(&variable) = self.aliases.get(name) {
            return variable;
        }
        Variable(self.subjects.get_index_of(name).unwrap_or_else(|| {
            let subject = Subject::Property { prefixes: BTreeSet::new() };
            self.subjects.insert_full(name.into(), subject).0
        }))
    }

    /// The name and meaning of each variable, in order.
    pub fn subjects(&self) -> impl ExactSizeIterator<Item = (&str, &Subject)> {
        self.subjects.iter().map(|(name, subject)| (name.as_str(), subject))
    }

    pub fn subject(&self, variable: Variable) -> (&str, &Subject) {
        let (name, subject) =
            self.subjects.get_index(variable.0).expect("a variable has a subject");
        (name, subject)
    }

    /// The messages that `selector` takes. One that is too hard counts as a single opaque term.
    pub fn selected(&mut self, selector: Option<&Selector>) -> Set {
        let Some(selector) = selector else { return Set::ALL };
        let (syntax, dialect) = (selector.syntax(), selector.dialect());
        self.sets.allow_more(WORK_PER_BYTE * (selector.source().len() + 1));
        self.answering(syntax, dialect, true).unwrap_or_else(|_| {
            self.sets.allow_more(WORK_PER_BYTE);
            self.opaque(syntax.clone(), dialect, true).expect("one node is within the allowance")
        })
    }

    /// The messages for which `expr` is `answer`, and so not unknown.
    pub(super) fn answering(
        &mut self,
        expr: &Expr,
        dialect: Dialect,
        answer: bool,
    ) -> Bounded<Set> {
        match expr {
            Expr::Not(operand) => self.answering(operand, dialect, !answer),
            Expr::And(terms) | Expr::Or(terms) => {
                let parts = terms.iter().map(|term| self.answering(term, dialect, answer));
                let parts = parts.collect::<Bounded<Vec<_>>>()?;
                if matches!(expr, Expr::And(_)) == answer {
                    self.sets.intersection(&parts)
                } else {
                    self.sets.union(&parts)
                }
            }
            _ if let Some(stepped) = Stepped::new(expr, dialect) => {
                self.stepped(expr, stepped, dialect, answer)
            }
            Expr::Like { operand, pattern, negated }
                if matches!(**operand, Expr::Identifier(_)) =>
            {
                self.like(operand, pattern, dialect, answer != *negated)
            }
            _ => self.opaque(expr.clone(), dialect, answer),
        }
    }

    fn stepped(
        &mut self,
        term: &Expr,
        stepped: Stepped,
        dialect: Dialect,
        answer: bool,
    ) -> Bounded<Set> {
        let Some(name) = stepped.property else {
            let truth = term.compile(dialect, &Schema::default()).evaluate(&[]);
            return Ok(Set::all_if(truth == Truth::from(answer)));
        };
        let variable = self.property(name);
        let Subject::Property { prefixes } = &mut self.subjects[variable.0] else {
            unreachable!("no opaque term has the name of a property");
        };
        prefixes.extend(stepped.prefixes);
        let mut alone = Schema::default();
        alone.add(name);
        let compiled = term.compile(dialect, &alone);
        let edges = stepped.cuts.into_iter().map(|start| {
            let truth = compiled.evaluate(slice::from_ref(start.value()));
            Edge { start, to: Set::all_if(truth == Truth::from(answer)) }
        });
        self.sets.branch(variable, edges.collect())
    }

    /// A pattern such as `'ab%c'` is opaque only among the strings that match `'ab%'`.
    fn like(
        &mut self,
        operand: &Expr,
        pattern: &Pattern,
        dialect: Dialect,
        answer: bool,
    ) -> Bounded<Set> {
        let like =
            |pattern| Expr::Like { operand: Box::new(operand.clone()), pattern, negated: false };
        let start = like(starting_with(&fixed_start(pattern)));
        let started = self.answering(&start, dialect, true)?;
        // The dialects agree on LIKE, so they share its variable.
        let whole = self.opaque(like(pattern.clone()), Dialect::Jms, true)?;
        if answer {
            return self.sets.and(started, whole);
        }
        let (unstarted, unfinished) =
            (self.answering(&start, dialect, false)?, self.sets.without(started, whole)?);
        self.sets.or(unstarted, unfinished)
    }

    fn opaque(&mut self, term: Expr, dialect: Dialect, answer: bool) -> Bounded<Set> {
        let entry = self.subjects.entry(format_smolstr!("\0{dialect}: {term}"));
        let variable = Variable(entry.index());
        entry.or_insert(Subject::Opaque { term, dialect });
        let point = Point::new(Value::Bool(answer));
        self.sets.within(variable, [(point.clone(), Some(point.next()))])
    }
}
