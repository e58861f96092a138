//! What is read from Artemis's `broker.xml`.

use super::*;

#[test]
fn an_artemis_address_takes_each_setting_from_the_most_specific_match() {
    let cases = [
        (None, None, WhenFull::Spool, Some(4)),
        (Some("orders.us"), Some(10 << 20), WhenFull::Block, Some(4)),
        (Some("billing"), Some(10 << 20), WhenFull::Reject, None),
    ];
    for (destination, memory, when_full, redeliveries) in cases {
        let made = make_for(
            Sources { destination, ..Sources::default() },
            Some(ARTEMIS.as_bytes()),
            None,
            &[],
        );
        let broker = made.unwrap().1.designs.remove(0).broker;
        let settings = broker.destination;
        assert_eq!(
            (settings.memory_limit, settings.when_full, settings.max_redeliveries),
            (memory, when_full, redeliveries)
        );
        assert_eq!(
            (broker.total_memory, broker.dialect),
            (Some(512 << 20), crate::Dialect::Artemis)
        );
    }
}

#[test]
fn what_an_exclusive_divert_takes_reaches_no_queue_of_its_address() {
    let (starter, scenario) = from_xml(ARTEMIS);
    let takers = |message| {
        let takes = |text: &&str| {
            let selector = crate::Selector::parse(text, crate::Dialect::Artemis).unwrap();
            selector.evaluate(message).unwrap() == crate::Truth::True
        };
        Vec::from_iter(selectors(&scenario).iter().map(takes))
    };
    assert_eq!(takers(r#"{"test": true, "total": 500}"#), [true, false, false]);
    assert_eq!(takers(r#"{"total": 500}"#), [false, true, true]);
    assert_eq!(takers(r#"{"test": false, "total": 5}"#), [false, false, true]);
    assert!(!starter.text.contains("not-for-a-scenario"));
}

#[test]
fn an_anycast_address_makes_copies_only_with_a_divert_that_does() {
    let anycast = ARTEMIS.replace("multicast", "anycast");
    for (xml, copies) in [(anycast.replace(">true<", ">false<"), true), (anycast, false)] {
        let designs = from_xml(&xml).1.designs;
        assert_eq!(
            designs.iter().find(|design| design.name == "orders.eu").unwrap().fan_out,
            copies
        );
    }
}

#[test]
fn artemis_reads_back_what_its_page_settings_imply() {
    const MIB: u64 = 1 << 20;
    let off = "<max-read-page-bytes>-1</max-read-page-bytes>";
    let cases = [
        ("<page-size-bytes>1M</page-size-bytes>".to_owned(), Some(2 * MIB), None),
        (format!("<max-size-bytes>10M</max-size-bytes>{off}"), Some(10 * MIB), Some(1000)),
        (format!("{off}<max-read-page-messages>50</max-read-page-messages>"), None, Some(50)),
        ("<max-read-page-bytes>2147483647</max-read-page-bytes>".to_owned(), None, None),
    ];
    for (elements, bytes, messages) in cases {
        let xml = format!("<address-setting match='#'>{elements}</address-setting>");
        let settings = from_xml(&xml).1.designs[0].broker.destination;
        assert_eq!((settings.page_bytes, settings.page_messages), (bytes, messages), "{xml}");
    }
}
