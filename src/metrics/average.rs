//! How the results of replications are averaged, field by field.

use std::collections::BTreeMap;

use indexmap::IndexMap;

/// A running mean.
pub(super) trait Average {
    /// Moves `self` towards `other` by `weight`, which is 1/n for the n-th replication.
    fn include(&mut self, other: &Self, weight: f64);
}

/// Declares structs whose fields are all averaged, so that a new one cannot be forgotten.
///
/// A field marked `=> not_averaged` keeps the first replication's value until other code sets it.
macro_rules! averaged {
    ($(
        $(#[$attribute:meta])*
        $visibility:vis struct $name:ident {
            $($(#[$doc:meta])* $field_visibility:vis $field:ident: $type:ty $(=> $mark:ident)?,)+
        }
    )+) => {$(
        $(#[$attribute])*
        $visibility struct $name {
            $($(#[$doc])* $field_visibility $field: $type,)+
        }

        impl $crate::metrics::average::Average for $name {
            fn include(&mut self, other: &Self, weight: f64) {
                $(averaged!(@field self.$field, other.$field, weight $(, $mark)?);)+
            }
        }
    )+};
    (@field $mean:expr, $other:expr, $weight:expr) => {
        $crate::metrics::average::Average::include(&mut $mean, &$other, $weight)
    };
    (@field $mean:expr, $other:expr, $weight:expr, not_averaged) => {};
}

pub(super) use averaged;

impl Average for f64 {
    fn include(&mut self, other: &Self, weight: f64) {
        *self += (other - *self) * weight;
    }
}

impl Average for f32 {
    fn include(&mut self, other: &Self, weight: f64) {
        *self += (other - *self) * weight as f32;
    }
}

/// A figure that one replication lacks, such as the time of a drain that never ended, has no mean.
impl<T: Average> Average for Option<T> {
    fn include(&mut self, other: &Self, weight: f64) {
        match (self.as_mut(), other) {
            (Some(mine), Some(other)) => mine.include(other, weight),
            _ => *self = None,
        }
    }
}

impl<T: Average> Average for Vec<T> {
    fn include(&mut self, other: &Self, weight: f64) {
        self.iter_mut().zip(other).for_each(|(mine, other)| mine.include(other, weight));
    }
}

/// A replication that lacks a key has counted nothing under it.
impl<K: Ord + Clone, T: Average + Default> Average for BTreeMap<K, T> {
    fn include(&mut self, other: &Self, weight: f64) {
        for key in other.keys() {
            if !self.contains_key(key) {
                self.insert(key.clone(), T::default());
            }
        }
        let nothing = T::default();
        for (key, mine) in self {
            mine.include(other.get(key).unwrap_or(&nothing), weight);
        }
    }
}

impl<T: Average> Average for IndexMap<String, T> {
    fn include(&mut self, other: &Self, weight: f64) {
        self.values_mut().zip(other.values()).for_each(|(mine, other)| mine.include(other, weight));
    }
}
