//! The macros with which [`tables`](super::tables) declares keys.

/// A group of keys, each as its doc line, name and [`Shape`](super::shape::Shape).
///
/// Users read the doc line, in the JSON Schema and in errors.
macro_rules! keys {
    ($(#[doc = $about:literal] $name:ident: $shape:expr;)+) => {
        &[$($crate::scenario::shape::Key {
            name: stringify!($name),
            shape: $shape,
            about: $about.trim_ascii_start(),
        }),+]
    };
}

/// A struct, its `read` function and its [`keys!`], from one row for each key.
///
/// | row | the key is |
/// | --- | --- |
/// | `durable: Flag => bool = or(false, Field::flag);` | a field, set to `fields.or("durable", false, Field::flag)?`, where `fields` is the first parameter of `read` |
/// | `count: Whole => u32;` | a field, set to the parameter `count` |
/// | `enabled: Flag;` | no field; other code reads it |
///
/// Rows are read in order, and may use the parameters and the fields above them. The fields written
/// in the struct itself come last: each is set to its expression, or to the parameter of its name.
macro_rules! table {
    (
        $(#[$attribute:meta])*
        pub(crate) struct $table:ident {
            $($(#[$doc:meta])* pub $field:ident: $field_type:ty $(= $value:expr)?,)*
        }
        $read_visibility:vis fn read($source:ident: $source_type:ty $(, $input:ident: $input_type:ty)*);
        $(
            $(#[$group_doc:meta])*
            $visibility:vis static $group:ident = {$(
                #[doc = $about:literal]
                $key:ident: $shape:expr $(=> $type:ty $(= $method:ident($($argument:expr),*))?)?;
            )+}
        )+
    ) => {
        $(#[$attribute])*
        pub(crate) struct $table {
            $($(#[$doc])* pub $field: $field_type,)*
            $($($(#[doc = $about] pub $key: $type,)?)+)+
        }

        impl $table {
            $read_visibility fn read($source: $source_type $(, $input: $input_type)*) -> $crate::Result<Self> {
                $($($($(let $key: $type = $source.$method(stringify!($key), $($argument),*)?;)?)?)+)+
                // Naming `$type` selects the rows that have a field.
                Ok(Self { $($field $(: $value)?,)* $($($($key: std::convert::identity::<$type>($key),)?)+)+ })
            }
        }

        $(
            $(#[$group_doc])*
            $visibility static $group: &[$crate::scenario::shape::Key] =
                $crate::scenario::declare::keys! { $(#[doc = $about] $key: $shape;)+ };
        )+
    };
}

/// The word by which a scenario names each variant of an enum.
macro_rules! words {
    ($type:ty { $($word:literal => $variant:ident),+ }) => {
        impl $crate::scenario::shape::Worded for $type {
            const WORDS: &'static [&'static str] = &[$($word),+];
            const MEANINGS: &'static [Self] = &[$(Self::$variant),+];
        }
    };
}

pub(super) use {keys, table, words};
