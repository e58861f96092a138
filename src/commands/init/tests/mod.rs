//! Starters from configurations and traces, judged by the scenarios that they load as.

mod artemis;

use std::fs;

use encoding_rs::{GB18030, WINDOWS_1252};

use super::*;
use crate::Scenario;
use crate::data::TraceCache;
use crate::observe::Access;
use crate::scenario::{DestinationSettings, Expired, Kind, Layout, Threads, WhenFull};
use crate::vendor::Vendor;

const SHOP: &str = include_str!("../../../../tests/data/activemq-xml/shop.xml");

/// Whatever is made has to load, and to lay out against its trace.
fn make(xml: Option<&[u8]>, csv: Option<&str>, keys: &[&str]) -> Result<(Starter, Scenario)> {
    make_for(Sources::default(), xml, csv, keys)
}

fn make_for(
    sources: Sources,
    xml: Option<&[u8]>,
    csv: Option<&str>,
    keys: &[&str],
) -> Result<(Starter, Scenario)> {
    let folder = tempfile::tempdir().unwrap();
    let save = |name: &str, bytes: &[u8]| {
        fs::write(folder.path().join(name), bytes).unwrap();
        folder.path().join(name)
    };
    let config = xml.map(|xml| save("activemq.xml", xml));
    let trace = csv.map(|csv| save("it's \"a\" trace.csv", csv.as_bytes()));
    let trace_keys = &Vec::from_iter(keys.iter().map(|&key| key.to_owned()));
    let path = folder.path().join("new.toml");
    let (user, password, ca_file, origin, timeout, interval) = Default::default();
    let access = Access {
        user,
        password,
        ca_file,
        origin,
        timeout,
        interval,
        allows_cleartext_login: false,
        max_bytes: 1 << 30,
    };
    let system = System::read(config.as_slice(), &access)?;
    let starter = Starter::new(
        &path,
        Sources { system: Some(&system), trace: trace.as_deref(), trace_keys, ..sources },
    )?;
    let scenario = ScenarioFile::from_toml(&starter.text, &path).unwrap().check().unwrap();
    crate::analysis::plan_designs(&scenario, &TraceCache::default()).expect(&starter.text);
    Ok((starter, scenario))
}

pub(super) fn from_xml(xml: &str) -> (Starter, Scenario) {
    make(Some(xml.as_bytes()), None, &[]).unwrap()
}

fn refusal(xml: &str) -> String {
    make(Some(xml.as_bytes()), None, &[]).err().expect(xml).to_string()
}

fn settings_of(scenario: &Scenario, name: &str) -> DestinationSettings {
    let listed = scenario.designs.iter().flat_map(|design| match &design.layout {
        Layout::Listed(listed) => listed.as_slice(),
        _ => &[],
    });
    listed.into_iter().find(|destination| destination.name == name).expect(name).settings
}

fn selectors(scenario: &Scenario) -> Vec<&str> {
    let groups = scenario.designs[0].consumers.iter().flat_map(|consumer| &consumer.groups);
    groups.map(|group| group.selector.as_ref().map_or("", crate::Selector::source)).collect()
}

#[test]
fn the_widest_entries_and_the_system_usage_become_the_broker() {
    let broker = from_xml(SHOP).1.designs.remove(0).broker;
    assert_eq!((broker.total_memory, broker.store_limit), (Some(2 << 30), Some(20 << 30)));
    assert_eq!(broker.threads, Threads::PerDestination);
    let any = broker.destination;
    assert_eq!((any.page_size, any.memory_limit), (Some(500), Some(64 << 20)));
    assert_eq!(
        (any.expired, any.when_full, any.pending_limit),
        (Expired::Discard, WhenFull::Spool, Some(1000))
    );
}

#[test]
fn the_narrowest_entry_governs_alone() {
    let scenario = from_xml(SHOP).1;
    let cases = [
        ("orders.eu.small", 50, None, WhenFull::Spool, Expired::DeadLetter),
        ("orders.us", 200, Some(8 << 20), WhenFull::Reject, Expired::DeadLetter),
        ("archive", 500, Some(64 << 20), WhenFull::Spool, Expired::Discard),
        ("账单", 200, None, WhenFull::Spool, Expired::DeadLetter),
    ];
    for (name, page, memory, when_full, expired) in cases {
        let settings = settings_of(&scenario, name);
        assert_eq!(
            (settings.page_size, settings.memory_limit, settings.when_full, settings.expired),
            (Some(page), memory, when_full, expired),
            "{name}"
        );
    }
    assert_eq!(settings_of(&scenario, "audit").expiry_period, None);
    let prefetches = scenario.designs[1].consumers.iter().map(|consumer| consumer.prefetch);
    assert_eq!(Vec::from_iter(prefetches), [None, Some(10), None]);
}

#[test]
fn the_defaults_that_an_entry_returns_to_are_those_of_the_profile() {
    let broker = |keys: String| {
        let text =
            format!("duration = '1s'\n[[producer]]\nname = 'p'\nrate = '1/s'\n[broker]\n{keys}");
        let settings = ScenarioFile::from_toml(&text, "a.toml")
            .unwrap()
            .check()
            .unwrap()
            .designs
            .remove(0)
            .broker;
        (
            settings.destination,
            settings.queue_prefetch,
            settings.topic_prefetch,
            settings.durable_prefetch,
        )
    };
    let terms = Vendor::Classic.terms().iter().filter(|term| term.key != "exclusive");
    let stated = terms
        .filter_map(|term| Some(format!("{} = {}\n", term.key, sheet::toml_figure(term.default?))));
    assert_eq!(broker(stated.collect()), broker(String::new()));
}

#[test]
fn cursor_and_flow_control_decide_what_a_full_queue_does() {
    let cursor = "<pendingQueuePolicy><vmQueueCursor/></pendingQueuePolicy>";
    let file = "<pendingQueuePolicy><fileQueueCursor/></pendingQueuePolicy>";
    let cases = [
        ("", "", WhenFull::Spool, Some(1024)),
        ("sendFailIfNoSpace='true'", "", WhenFull::Spool, Some(1024)),
        ("", cursor, WhenFull::Block, Some(1024)),
        ("sendFailIfNoSpace='true'", cursor, WhenFull::Block, Some(1024)),
        ("cursorMemoryHighWaterMark='110'", file, WhenFull::Block, Some(1024)),
        (
            "cursorMemoryHighWaterMark='110' sendFailIfNoSpace='true'",
            file,
            WhenFull::Reject,
            Some(1024),
        ),
        ("producerFlowControl='false'", cursor, WhenFull::Block, None),
    ];
    for (attribute, inner, when_full, limit) in cases {
        let xml =
            format!("<policyEntry queue='>' memoryLimit='1K' {attribute}>{inner}</policyEntry>");
        let settings = from_xml(&xml).1.designs[0].broker.destination;
        assert_eq!((settings.when_full, settings.memory_limit), (when_full, limit), "{xml}");
    }
}

#[test]
fn the_default_entry_covers_what_no_other_does() {
    let default = "<defaultEntry><policyEntry maxPageSize='7'/></defaultEntry>";
    let page_size = |other: &str| {
        let xml = format!(
            "<policyMap>{default}<policyEntry queue='{other}' maxPageSize='9'/></policyMap>"
        );
        from_xml(&xml).1.designs[0].broker.destination.page_size
    };
    assert_eq!([page_size("*"), page_size("a.>"), page_size(">")], [Some(7), Some(7), Some(9)]);
}

#[test]
fn what_is_not_used_is_listed_without_its_values() {
    let Starter { text, summary } = from_xml(SHOP).0;
    let places: Vec<_> =
        summary.unused.iter().map(|item| item.split(':').next().unwrap()).collect();
    let expected = [
        "line 16, `memoryLimit` of <policyEntry>",
        "line 43, <tempUsage>",
        "line 48, <import>",
        "line 7, `optimizedDispatch` of <policyEntry>",
        "with no bearing on the results",
    ];
    assert_eq!(places, expected);
    assert!(expected.iter().all(|place| text.contains(&format!("# - {place}"))));
    assert!(summary.unused[4].ends_with("line 3, `brokerName` of <broker>; line 46, <sslContext>"));
    assert!(!text.contains("not-for-a-scenario"));
}

#[test]
fn selectors_stand_in_for_a_composite_on_a_queue_unless_filters_overlap() {
    for (second, kind) in [("a = 2", Kind::Queue), ("a > 0", Kind::Topic)] {
        let xml = format!(
            "<compositeTopic name='in'><forwardTo><filteredDestination queue='x' selector='a = 1'/>
             <filteredDestination topic='x' selector='{second}'/></forwardTo></compositeTopic>"
        );
        let scenario = from_xml(&xml).1;
        assert_eq!((scenario.designs[0].kind, selectors(&scenario)), (kind, vec!["a = 1", second]));
        assert!(scenario.designs[1].fan_out);
    }
}

#[test]
fn made_up_traffic_leaves_out_a_number_that_no_scenario_takes() {
    let xml = "<compositeQueue name='in'><forwardTo>
        <filteredDestination queue='x' selector='a = 1e308 OR a = 2'/></forwardTo></compositeQueue>";
    assert!(from_xml(xml).0.text.contains("{ choice = [2] }"));
}

#[test]
fn a_further_composite_has_consumers_of_its_own() {
    let composite = |name| {
        format!(
            "<compositeQueue name='{name}' forwardOnly='false'><forwardTo><queue physicalName='copy'/></forwardTo></compositeQueue>"
        )
    };
    let scenario = from_xml(&format!("<broker>{}{}</broker>", composite("a"), composite("b"))).1;
    let names = |design: usize| {
        Vec::from_iter(scenario.designs[design].consumers.iter().map(|consumer| &*consumer.name))
    };
    assert_eq!([names(1), names(2)], [["copy", "a"], ["copy-2", "b"]]);
}

#[test]
fn a_file_gives_the_same_scenario_however_it_was_saved() {
    let declaring = |label| SHOP.replace("UTF-8", label);
    let utf16 = format!("\u{feff}{}", declaring("UTF-16"));
    let forms = [
        format!("\u{feff}{SHOP}").into_bytes(),
        SHOP.replace('\n', "\r\n").into_bytes(),
        utf16.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        declaring("UTF-16").into_bytes(),
        GB18030.encode(&declaring("GBK")).0.into_owned(),
        SHOP.replace("64 mb", " 65536KB ").replace("\"true\"", "'TRUE'").into_bytes(),
        SHOP.replace("<beans", "<!DOCTYPE beans SYSTEM 'absent.dtd'><beans").into_bytes(),
    ];
    let clean = from_xml(SHOP).0.text;
    for (index, bytes) in forms.iter().enumerate() {
        assert_eq!(make(Some(bytes), None, &[]).unwrap().0.text, clean, "form {index}");
    }
    let latin =
        "<?xml version='1.0' encoding='ISO-8859-1'?><policyEntry queue='résumés' maxPageSize='3'/>";
    let scenario = make(Some(&WINDOWS_1252.encode(latin).0), None, &[]).unwrap().1;
    assert_eq!(settings_of(&scenario, "résumés").page_size, Some(3));
}

#[test]
fn a_bad_configuration_is_refused_with_its_place() {
    let deep = format!("<broker>{}{}</broker>", "<a>".repeat(50_000), "</a>".repeat(50_000));
    let cases = [
        (
            "<!DOCTYPE b [<!ENTITY e SYSTEM 'other.xml'>]><broker>&e;</broker>",
            "entities are not resolved",
        ),
        ("\n<broker>\n<a></b></broker>", "activemq.xml:3:4"),
        ("<broker>", "is not whole XML"),
        (
            "<policyEntry queue='>' memoryLimit='lots'/>",
            "`memoryLimit` must be a whole number of b, kb",
        ),
        ("<project/>", "neither <broker> nor <core>"),
        (
            "<systemUsage><storeUsage limit='1 tb'/></systemUsage>",
            "the broker refuses any other size",
        ),
        (&deep, "past the limit of 64"),
    ];
    for (xml, expected) in cases {
        let message = refusal(xml);
        assert!(message.contains(expected), "{message}");
    }
}

#[test]
fn users_text_stays_text() {
    let name = "a&quot;]&#10;seed = 9 # \\ &#127;";
    let xml = format!(
        "<compositeQueue name='{name}'><forwardTo><filteredDestination queue='{name}' selector=\"b = '{name}'\"/></forwardTo></compositeQueue>"
    );
    let scenario = from_xml(
        &xml.replace("queue='a", "queue='b")
            .replace("<forwardTo>", "<forwardTo><queue physicalName=' '/>"),
    )
    .1;
    assert_eq!((scenario.seed, &*scenario.designs[1].name), (1, "a\"]\nseed = 9 # \\ \x7f"));

    let csv = "time,kind,\"x\ny\"\n0,o'neil,1\n1,\"a\"\"\nb\",2\n2,o'neil,3\n";
    assert_eq!(
        selectors(&make(None, Some(csv), &[]).unwrap().1),
        ["kind = 'o''neil'", "kind = 'a\"\nb'"]
    );
}

#[test]
fn a_trace_gives_duration_rate_and_consumers_that_cover_every_row() {
    let row = |n: usize| {
        format!("{},{n},{},{},20\n", n as f64 / 200.0, ["a", "a", "b", ""][n % 4], n % 3)
    };
    let csv = format!("time,id,kind,zone,service_ms\n{}", String::from_iter((0..=2000).map(row)));
    let (starter, scenario) = make(None, Some(&csv), &[]).unwrap();
    assert!(starter.summary.inferred[0].starts_with("2,001 messages in 10 s: 200/s on average"));
    assert_eq!(starter.summary.inferred[2], "`kind`: text; 'a' 50%, 'b' 25%; missing in 25%");
    assert_eq!(scenario.duration.as_secs_f64(), 12.0);
    assert!(scenario.objectives.is_empty(), "`run` would fail on an objective that we made up");
    assert_eq!(
        selectors(&scenario),
        ["kind = 'a'", "kind = 'b'", "kind IS NULL OR (kind <> 'a' AND kind <> 'b')"]
    );
    // 100/s of 20 ms each keep two instances busy.
    assert!((4..=5).contains(&scenario.designs[0].consumers[0].count));
    let names = Vec::from_iter(scenario.designs.iter().map(|design| &*design.name));
    assert_eq!(names, ["selectors", "queue-per-consumer", "queue-per-zone"]);
}

#[test]
fn the_order_of_the_rows_changes_neither_the_peak_nor_the_consumers() {
    let burst = (0..1000).map(|n| 50.0 + f64::from(n) / 100.0);
    let mut times = Vec::from_iter((0..200).map(f64::from).chain(burst));
    let proposal = |times: &[f64]| {
        let rows = String::from_iter(times.iter().map(|time| format!("{time},200\n")));
        let (starter, scenario) = make(None, Some(&format!("time,work_ms\n{rows}")), &[]).unwrap();
        (starter.summary.inferred[0].clone(), scenario.designs[0].consumers[0].count)
    };
    let one_log_after_another = proposal(&times);
    times.sort_by(f64::total_cmp);
    let in_order = proposal(&times);
    times.reverse();
    assert!(in_order.1 >= 30, "{in_order:?}");
    assert_eq!([&one_log_after_another, &proposal(&times)], [&in_order; 2]);
}

#[test]
fn a_trace_key_settles_what_is_ambiguous_and_is_kept() {
    let csv = "time,age\n0,5\n1,N/A\n2,7\n";
    assert!(make(None, Some(csv), &[]).err().unwrap().to_string().contains("--trace-key"));
    let (starter, _) = make(None, Some(csv), &["null_values=N/A"]).unwrap();
    assert!(starter.summary.inferred[1].starts_with("`age`: number"));
}

#[test]
fn with_both_sources_the_filters_read_the_trace() {
    let (starter, scenario) =
        make(Some(SHOP.as_bytes()), Some("time,region\n0,EU\n"), &[]).unwrap();
    assert_eq!(selectors(&scenario), ["region = 'EU' AND total < 100", "region = 'US'", ""]);
    assert!(starter.text.contains("no column `total`"));
}

#[test]
fn a_column_is_a_service_time_if_its_name_says_so_and_gives_milliseconds() {
    let cases = [
        ("Duration (ms)", true),
        ("elapsed [ms]", true),
        ("elapsedMs", true),
        ("duration_ms", true),
        ("Duration (s)", false),
        ("work_items", false),
    ];
    for (name, is_taken) in cases {
        let (starter, _) = make(None, Some(&format!("time,{name}\n0,5\n1,7\n")), &[]).unwrap();
        assert_eq!(starter.text.contains(&format!("from = \"{name}\"")), is_taken, "{name}");
    }
}

#[test]
fn an_entry_is_chosen_as_the_broker_does_and_a_choice_that_varies_is_told() {
    let cases =
        [("*.eu.>", "orders.*", 2, false), ("orders.>", "orders.*", 2, true), (">", ">", 1, true)];
    for (one, other, page_size, varies) in cases {
        let xml = format!(
            "<broker><policyEntry queue='{one}' maxPageSize='1'/><policyEntry queue='{other}' maxPageSize='2'/></broker>"
        );
        let sources = Sources { destination: Some("orders.eu"), ..Sources::default() };
        let (starter, scenario) = make_for(sources, Some(xml.as_bytes()), None, &[]).unwrap();
        assert_eq!(scenario.designs[0].broker.destination.page_size, Some(page_size), "{xml}");
        assert_eq!(starter.summary.warnings.len(), usize::from(varies), "{xml}");
    }
}

#[test]
fn the_brokers_memory_is_what_is_stated_and_enforced() {
    let usage = |inner: &str| format!("<systemUsage>{inner}</systemUsage>");
    let of_heap = usage("<memoryUsage percentOfJvmHeap='50'/>");
    let uncontrolled =
        "<policyEntry queue='>' producerFlowControl='false'><vmQueueCursor/></policyEntry>";
    let cases = [
        (String::new(), None, Some(1 << 30)),
        (usage("<storeUsage limit='1 gb'/>"), None, None),
        (of_heap.clone(), Some(4 << 30), Some(2 << 30)),
        (usage("<memoryUsage limit='4 mb'/>") + uncontrolled, None, None),
    ];
    for (inner, heap_bytes, expected) in cases {
        let xml = format!("<broker>{inner}</broker>");
        let made =
            make_for(Sources { heap_bytes, ..Sources::default() }, Some(xml.as_bytes()), None, &[]);
        assert_eq!(made.unwrap().1.designs[0].broker.total_memory, expected, "{xml}");
    }
    let unused =
        from_xml(&format!("<broker><networkConnectors/>{of_heap}</broker>")).0.summary.unused;
    assert!(unused[0].contains("--heap"), "{unused:?}");
}

const ARTEMIS: &str = include_str!("../../../../tests/data/activemq-xml/broker.xml");

#[test]
fn what_a_broker_imposes_on_its_clients_is_imported() {
    let xml = "<core><address-setting match='#'><expiry-delay>45000</expiry-delay>\
        <default-exclusive-queue>true</default-exclusive-queue></address-setting>\
        <address-setting match='audit'><expiry-delay>-1</expiry-delay></address-setting></core>";
    let designs = from_xml(xml).1.designs;
    let ttl_ms =
        |design: &crate::scenario::Design| design.producers[0].ttl.map(|it| it.as_millis_f64());
    assert_eq!((ttl_ms(&designs[0]), ttl_ms(designs.last().unwrap())), (Some(45_000.0), None));
    assert!(designs[0].consumers.iter().all(|consumer| consumer.exclusive));
    let diskless = from_xml("<broker persistent='false'/>").1;
    assert_eq!(diskless.designs[0].broker.destination.when_full, WhenFull::Block);
}

#[test]
fn a_policy_for_the_queues_of_a_stock_virtual_topic_makes_that_layout() {
    let (_, scenario) = from_xml(
        r#"<broker><policyEntry queue="Consumer.*.VirtualTopic.Orders" maxPageSize="7"/></broker>"#,
    );
    let design = scenario.designs.last().unwrap();
    assert!(matches!(design.layout, Layout::VirtualTopic { selector_aware: false }));
    assert_eq!(design.broker.destination.page_size, Some(7));
}

#[test]
fn a_redelivery_plugin_without_the_scheduler_is_pointed_out() {
    for (attribute, is_told) in [("", true), (r#"schedulerSupport="true""#, false)] {
        let xml = format!("<broker {attribute}><plugins><redeliveryPlugin/></plugins></broker>");
        assert_eq!(from_xml(&xml).0.text.contains("needs schedulerSupport"), is_told);
    }
}
