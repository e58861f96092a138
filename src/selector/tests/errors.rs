//! What a user sees of a selector that is refused.

use super::DIALECTS;
use crate::selector::parse::{DEFAULT_MAX_BYTES, MAX_NESTING};
use crate::selector::{Dialect, Schema, Selector, SelectorIndex, SyntaxError, Value};

fn refusal(source: &str, dialect: Dialect) -> SyntaxError {
    Selector::parse_detailed(source, dialect).expect_err(source)
}

fn rendered(source: &str, dialect: Dialect) -> String {
    Selector::parse(source, dialect).expect_err(source).to_string()
}

#[test]
fn an_error_shows_the_spot_and_the_fix() {
    let expected = "\
error: the bounds of BETWEEN are joined by AND, without parentheses
 --> selector:1:16
  |
1 | amount between (10,20)
  |                ^^^^^^^
  |
  = help: write `amount BETWEEN 10 AND 20`";
    assert_eq!(rendered("amount between (10,20)", Dialect::Jms), expected);
}

#[test]
fn the_spot_is_right_after_wide_characters_and_line_breaks() {
    let expected = "\
error: a string takes plain single quotes
 --> selector:2:10
  |
2 | AND 城市 = “北京”
  |            ^^^^^^
  |
  = help: write `'北京'`";
    assert_eq!(rendered("年龄 > 25\nAND 城市 = “北京”", Dialect::Jms), expected);
}

#[test]
fn what_only_activemq_refuses_says_so() {
    let expected = "\
error: ActiveMQ refuses this valid JMS selector: `>` takes numbers, but this is true or false
 --> selector:1:1
  |
1 | NOT age > 5
  | ^^^^^^^
  |
  = help: ActiveMQ applies NOT first: write NOT (...) to negate a comparison
  = help: write `NOT (age > 5)`
  = help: if your broker is not ActiveMQ, `dialect = \"jms\"` accepts it";
    assert_eq!(rendered("NOT age > 5", Dialect::ActiveMq), expected);

    let cases = [
        ("NOT s IN ('y')", "write `NOT (s IN ('y'))`"),
        ("NOT a BETWEEN 5 AND 6", "write `NOT (a BETWEEN 5 AND 6)`"),
        ("n = 0L OR p = 1.5f", "write `n = 0 OR p = 1.5`"),
        ("年龄 > 25", "rename the property"),
        ("xpath = 1", "another name"),
    ];
    for (source, advice) in cases {
        let text = rendered(source, Dialect::ActiveMq);
        for part in ["ActiveMQ refuses", advice, "`dialect = \"jms\"` accepts it"] {
            assert!(text.contains(part), "{text}");
        }
    }
}

#[test]
fn what_only_activemq_accepts_says_so() {
    let sources =
        ["a % 2 = 1", "s + 'c' = t", "a /* b */", "a -- b c\n", "convert_string_expressions:a"];
    for source in sources {
        let text = rendered(source, Dialect::Jms);
        assert!(text.contains("`dialect = \"activemq\"` accepts it"), "{text}");
    }
}

#[test]
fn a_familiar_slip_gets_the_whole_selector_rewritten() {
    // The selector, the text that the error points at, and the rewrite.
    let cases = [
        ("amount between (10,20)", "(10,20)", "amount BETWEEN 10 AND 20"),
        ("a NOT BETWEEN ((1) AND b + 2)", "((1) AND b + 2)", "a NOT BETWEEN (1) AND b + 2"),
        ("a BETWEEN 1, 2", ",", "a BETWEEN 1 AND 2"),
        ("a == 1", "==", "a = 1"),
        ("a === 1", "===", "a = 1"),
        ("a != 1", "!=", "a <> 1"),
        ("a =< 1", "=<", "a <= 1"),
        ("a => 1", "=>", "a >= 1"),
        ("a ≥ 1", "≥", "a >= 1"),
        ("a&&b", "&&", "a AND b"),
        ("a || b", "||", "a OR b"),
        ("!(a = 1)", "!", "NOT (a = 1)"),
        ("s = \"it's\"", "\"it's\"", "s = 'it''s'"),
        ("s = ‘x’", "‘x’", "s = 'x'"),
        ("s = “x”", "“x”", "s = 'x'"),
        ("s = ＇x＇", "＇x＇", "s = 'x'"),
        ("s IN （'a'，'b'）", "（", "s IN ('a','b')"),
        ("a ＝ １２", "＝", "a = 12"),
        ("a\u{a0}= 1", "\u{a0}", "a = 1"),
        ("\u{feff}a = 1", "\u{feff}", "a = 1"),
        ("a = NULL", "a = NULL", "a IS NULL"),
        ("NULL <> a", "NULL <> a", "a IS NOT NULL"),
        ("a NOT NULL", "NULL", "a IS NOT NULL"),
        ("a NOT IS NULL", "IS", "a IS NOT NULL"),
        ("a NOT = 1", "=", "a <> 1"),
        ("a IS TRUE", "TRUE", "a = TRUE"),
        ("a IS NOT 'x'", "'x'", "a <> 'x'"),
        ("a IN (1, -2.5)", "(1, -2.5)", "(a = 1 OR a = -2.5)"),
        ("a NOT IN (1,2)", "(1,2)", "(a <> 1 AND a <> 2)"),
        ("s IN [eu, us]", "[", "s IN ('eu', 'us')"),
        (r"s LIKE 'a' ESCAPE '\\'", r"'\\'", r"s LIKE 'a' ESCAPE '\'"),
        ("WHERE a = 1;", ";", "a = 1"),
        ("a == 1 && s != \"x\" || b == null", "==", "a = 1 AND s <> 'x' OR b IS NULL"),
    ];
    for ((source, spot, rewrite), dialect) in cases.iter().flat_map(|c| DIALECTS.map(|d| (c, d))) {
        let error = refusal(source, dialect);
        assert_eq!(&source[error.span], *spot, "{source}");
        assert_eq!(error.help, [format!("write `{rewrite}`")], "{source}");
    }
}

#[test]
fn the_ways_of_artemis_are_explained() {
    use Dialect::{ActiveMq, Artemis, Jms};
    let cases = [
        ("a AND (\"app.tier\" = 'gold')", Jms, "`dialect = \"artemis\"`"),
        ("hyphenated_props:a-b", ActiveMq, "`dialect = \"artemis\"`"),
        (
            "a % 2 = 0",
            Jms,
            "on ActiveMQ and Artemis, which keep the fraction of a division, that is 0",
        ),
        ("年龄 > 5", Artemis, "write `\"年龄\" > 5`"),
        ("s IN (\"x\")", Artemis, "write `s IN ('x')`"),
        ("hyphenated_props:\"a\"", Artemis, "leave the prefix out"),
        ("regex('a', s)", Artemis, "no functions"),
        ("NOT a > 5", Artemis, "Artemis refuses this valid JMS selector"),
    ];
    for (source, dialect, says) in cases {
        let text = rendered(source, dialect);
        assert!(text.contains(says), "{text}");
    }
}

#[test]
fn any_other_fault_is_named() {
    // The selector, the text that the error points at, and a part of what it says.
    let cases = [
        ("s = 'O'Neil'", "'", "written twice"),
        ("(a = 1", "(", "never closed"),
        ("a = 1)", ")", "closes nothing"),
        ("a = 1 AND ", "", "but the selector ends"),
        ("a = 1 b = 2", "b", "expected AND, OR or the end"),
        ("1 < n < 3", "<", "join them with AND"),
        ("n > '5'", "'5'", "a number takes no quotes"),
        ("n + 1", "n + 1", "expected a condition, but this is a number"),
        ("escape = 1", "escape", "is reserved"),
        ("user.age = 1", ".", "holds no dot"),
        ("a & 1 = 1", "&", "no bitwise operators"),
        ("n = 08", "08", "octal"),
        ("n = 9223372036854775808", "9223372036854775808", "too large for a Java long"),
        ("s LIKE 'a' ESCAPE '!!'", "'!!'", "exactly one character"),
        ("upper(s) = 'X'", "upper", "no functions"),
        ("regex('a', s)", "regex", "ActiveMQ's function REGEX is not supported"),
        ("XPATH '/order'", "XPATH", "ActiveMQ's XPATH is not supported"),
        ("xquery '/order'", "xquery", "ActiveMQ's XQUERY is not supported"),
    ];
    for ((source, spot, says), dialect) in cases.iter().flat_map(|c| DIALECTS.map(|d| (c, d))) {
        assert_eq!(&source[refusal(source, dialect).span], *spot, "{source}");
        let text = rendered(source, dialect);
        assert!(text.contains(says), "{text}");
    }
}

#[test]
fn a_not_that_activemq_misreads_gets_a_warning() {
    let warning = |source, dialect| Selector::parse(source, dialect).unwrap().warning();
    let expected = "ActiveMQ reads this selector as `(NOT a) = 2`; write `NOT (a = 2)`";
    assert_eq!(warning("NOT a = 2", Dialect::ActiveMq).as_deref(), Some(expected));
    assert_eq!(warning("NOT a = 2", Dialect::Jms), None);
    assert_eq!(warning("NOT (a = 2) AND NOT vip", Dialect::ActiveMq), None);
}

#[test]
fn a_selector_past_the_length_limit_gets_a_short_refusal() {
    let longest = "a".repeat(DEFAULT_MAX_BYTES);
    assert!(Selector::parse(&longest, Dialect::Jms).is_ok());
    let text = rendered(&(longest + "a"), Dialect::Jms);
    assert!(text.len() < 1_000, "{} bytes", text.len());
    assert!(text.contains("the limit is 1048576") && text.contains("BROKERSIM_MAX_SELECTOR_BYTES"));
}

#[test]
fn nesting_up_to_the_limit_fits_a_small_stack_and_beyond_it_is_refused() {
    let shapes = [("(", ")"), ("NOT ", ""), ("+", ""), ("a OR a AND a = a + a * (", ")")];
    let exercise = move || {
        let mut schema = Schema::default();
        schema.add("a");
        for (open, close) in shapes {
            let nest = |depth| format!("{}a{} OR b", open.repeat(depth), close.repeat(depth));
            // Only ActiveMQ takes a condition as a number, which makes for the deepest tree.
            let selector = Selector::parse(&nest(MAX_NESTING), Dialect::ActiveMq).expect(open);
            SelectorIndex::new([Some(&selector); 9], &schema)
                .matching(&[Value::Null], &mut Vec::new());
            assert!(selector.syntax().clone().to_string().ends_with(" OR b"));
            for (depth, dialect) in [MAX_NESTING + 1, 20_000].into_iter().zip(DIALECTS) {
                assert!(refusal(&nest(depth), dialect).message.contains("limit of 128 levels"));
            }
        }
    };
    std::thread::Builder::new().stack_size(2 << 20).spawn(exercise).unwrap().join().unwrap();
}
