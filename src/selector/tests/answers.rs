//! The answers that the recorded cases leave open.

use super::DIALECTS;
use crate::selector::{Dialect, Schema, Selector, Truth, Value};

const MESSAGE: &str = r#"{"n": 7, "zero": 0, "z": 0.0, "s": "a", "t": "b", "face": "😀", "bang": "a!b", "vip": true}"#;

fn answer(source: &str, dialect: Dialect) -> String {
    match Selector::parse(source, dialect) {
        Ok(selector) => selector.evaluate(MESSAGE).expect(source).to_string(),
        Err(_) => "invalid".to_owned(),
    }
}

/// Each row has a selector, then the answer of JMS, then that of ActiveMQ.
fn check(cases: &[(&str, &str, &str)]) {
    for &(source, jms, activemq) in cases {
        assert_eq!(DIALECTS.map(|dialect| answer(source, dialect)), [jms, activemq], "{source}");
    }
}

#[test]
fn where_the_specification_is_silent() {
    check(&[
        ("  ", "true", "true"),
        ("n / zero > 1", "unknown", "true"),
        ("2147483647 + 1 > 0", "true", "true"),
        ("-9223372036854775808 / -1 < 0", "true", "false"),
        ("s < t", "true", "true"),
        ("n IN ('7')", "unknown", "unknown"),
        ("n NOT IN ('7')", "unknown", "unknown"),
        ("n LIKE '7'", "false", "false"),
        ("n NOT LIKE '7'", "true", "true"),
        ("n", "false", "false"),
        ("s * 2 > 1", "unknown", "unknown"),
        ("-s < 0", "unknown", "unknown"),
        ("1 = 'a'", "false", "false"),
        ("bang LIKE 'a!b' ESCAPE '!'", "true", "true"),
        ("face LIKE '_'", "true", "true"),
        ("n = --7AND vip", "true", "true"),
        ("(n = 7) = TRUE", "true", "true"),
        ("n = 7 = vip", "invalid", "invalid"),
    ]);
}

#[test]
fn doubles_compare_by_javas_operators_or_by_activemqs_total_order() {
    check(&[
        ("z = -0.0", "true", "false"),
        ("-z < 0", "false", "true"),
        ("z / z > 1", "false", "true"),
        ("z / z = z / z", "false", "true"),
        ("z / z <> z / z", "true", "false"),
    ]);
}

#[test]
fn jms_reads_every_form_of_java_literal() {
    check(&[
        ("0b111 = n", "true", "invalid"),
        ("1_000 = 1000", "true", "invalid"),
        ("1_0.2_5e0_1 = 102.5", "true", "invalid"),
        ("0x1.cp2 = n", "true", "invalid"),
        ("0x1p-1074 = 4.9e-324", "true", "invalid"),
        ("0.1f = 0.10000000149011612", "true", "invalid"),
        ("09d = 9", "true", "invalid"),
        ("0xFFFFFFFF = 4294967295", "true", "true"),
        ("0xFFFFFFFFFFFFFFFF = -1", "true", "invalid"),
        ("1_ = 1", "invalid", "invalid"),
        ("0x1.8 = 1", "invalid", "invalid"),
        ("1e39f > 1", "invalid", "invalid"),
        ("1e-999 > 0", "invalid", "invalid"),
        ("0 - 9223372036854775808 < 0", "invalid", "invalid"),
    ]);
}

#[test]
fn a_name_is_a_java_identifier_in_any_script() {
    check(&[
        ("น้ำหนัก IS NULL", "true", "invalid"),
        ("संख्या IS NULL", "true", "invalid"),
        ("￥1 IS NULL", "true", "invalid"),
        ("😀 IS NULL", "invalid", "invalid"),
        ("regex IS NULL", "true", "true"),
    ]);
}

#[test]
fn activemq_extends_the_language() {
    check(&[
        ("'a' + 1.5 + 1e7 + vip = 'a1.51.0E7true'", "invalid", "true"),
        ("'a' + gone = 'a'", "invalid", "unknown"),
        ("-n % 2 = -1", "invalid", "true"),
        ("n + gone IS NULL", "invalid", "true"),
        ("vip OR NULL", "invalid", "true"),
        ("n = 7 --1\n", "false", "true"),
        ("convert_string_expressions:'7.0' = 7.0", "invalid", "true"),
        ("convert_string_expressions:'7.0' = n", "invalid", "false"),
    ]);
}

#[test]
fn identifiers_come_once_each_in_order() {
    let selector = Selector::parse("b > a + c AND a IN ('d') OR e IS NULL", Dialect::Jms).unwrap();
    assert_eq!(Vec::from_iter(selector.identifiers()), ["b", "a", "c", "e"]);
}

#[test]
fn long_chains_do_not_nest() {
    let mut schema = Schema::default();
    schema.add("n");
    let chain = |term: fn(u32) -> String, joint| Vec::from_iter((0..50_000).map(term)).join(joint);
    let sources = [
        chain(|i| format!("n = {i}"), " OR "),
        chain(|i| format!("n >= {i}"), " AND "),
        chain(|_| "n".to_owned(), " + ") + " > 0",
    ];
    for source in sources {
        let selector = Selector::parse(&source, Dialect::Jms).unwrap();
        assert_eq!(selector.compile(&schema).evaluate(&[Value::Long(49_999)]), Truth::True);
    }
}

#[test]
fn like_does_not_backtrack() {
    let selector = format!("s LIKE '{}%b%'", "%a_".repeat(2_000));
    let message = format!(r#"{{"s": "{}"}}"#, "a".repeat(100_000));
    let answer = Selector::parse(&selector, Dialect::Jms).unwrap().evaluate(&message);
    assert_eq!(answer.unwrap(), Truth::False);
}

#[test]
fn a_value_survives_json_and_its_own_literal() {
    let values = [
        Value::Bool(false),
        Value::Long(i64::MIN),
        Value::Double(1.0),
        Value::Double(-1e300),
        Value::Text("it's".into()),
    ];
    for value in values {
        assert_eq!(Value::from_json(&value.to_json()).unwrap(), value);
        for dialect in DIALECTS {
            let selector = Selector::parse(&format!("v = {value}"), dialect).unwrap();
            let message = serde_json::json!({ "v": value.to_json() });
            assert_eq!(selector.evaluate_json(&message).unwrap(), Truth::True, "{value}");
        }
    }
}
