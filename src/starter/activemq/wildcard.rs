//! Destination names with wildcards: `*` is one part between dots, and `>` is all that follows.

use std::cmp::Ordering;

/// Whether `pattern` covers `name`, in which a wildcard is a part like any other.
pub(super) fn matches(pattern: &str, name: &str) -> bool {
    let mut parts = name.split('.');
    for wanted in pattern.split('.') {
        if wanted == ">" {
            return true;
        }
        if !parts.next().is_some_and(|part| wanted == "*" || wanted == part) {
            return false;
        }
    }
    parts.next().is_none()
}

/// Of two patterns that cover a name, the broker takes the lesser: the one that the other covers,
/// or else the first in the order of characters.
pub(super) fn precedence(one: &str, other: &str) -> Ordering {
    match (matches(one, other), matches(other, one)) {
        (true, false) => Ordering::Greater,
        (false, true) => Ordering::Less,
        _ => one.cmp(other),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_star_is_one_part_and_an_arrow_is_any_number() {
        let cases = [
            (">", "a.b", true),
            ("a.>", "a", true),
            ("a.>", "a.b.c", true),
            ("a.>", "ab.c", false),
            ("a.*", "a.b", true),
            ("a.*", "a", false),
            ("a.*", "a.b.c", false),
            ("*.b.>", "a.b.c", true),
            ("a*", "ab", false),
            ("a", "A", false),
        ];
        for (pattern, name, expected) in cases {
            assert_eq!(matches(pattern, name), expected, "{pattern} on {name}");
        }
    }

    #[test]
    fn the_narrower_pattern_comes_first() {
        for (first, second) in
            [("a.b", "a.*"), ("a.>", ">"), ("a.b.>", "a.>"), ("a.*", "a.>"), ("*.b", "a.*")]
        {
            assert_eq!(precedence(first, second), Ordering::Less, "{first} and {second}");
            assert_eq!(precedence(second, first), Ordering::Greater, "{second} and {first}");
        }
    }
}
