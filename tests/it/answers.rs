//! Answers on systems for which a cut-off run, or a claim that was not tried, gives a wrong one.

use serde_json::{Value as Json, json};

use crate::support::{brokersim_in, figure, in_repository, named, printed};

fn command(line: &str) -> assert_cmd::Command {
    let arguments = Vec::from_iter(line.split_whitespace());
    brokersim_in(&in_repository("tests/data/answers"), &arguments)
}

#[track_caller]
fn answer(line: &str, status: i32) -> Json {
    printed(&mut command(&format!("{line} --json")), status)
}

#[track_caller]
fn run(name: &str, status: i32) -> Json {
    answer(&format!("run {name}.toml --try-fixes never"), status)
}

fn fault_kinds(design: &Json) -> Vec<&str> {
    design["faults"]
        .as_array()
        .unwrap()
        .iter()
        .map(|fault| fault["kind"].as_str().unwrap())
        .collect()
}

fn fixes(design: &Json) -> Vec<&Json> {
    let diagnoses = design["diagnoses"].as_array().unwrap();
    diagnoses.iter().flat_map(|diagnosis| diagnosis["fixes"].as_array().unwrap()).collect()
}

#[test]
fn a_typo_in_a_selector_fails_every_gate() {
    for gate in ["check", "run", "advise", "capacity --at-least 1.2"] {
        command(&format!("{gate} typo-passes-ci.toml")).assert().code(1);
    }
    let narrowed = "unrouted-meets.toml --set consumer.c.selector=k='a' --set design.single.layout=per-consumer";
    command(&format!("check {narrowed}")).assert().code(1);
    let result = answer(&format!("run {narrowed} --set objective=[{{within='1s'}}]"), 1);
    assert_eq!(fault_kinds(&result["designs"][0]), ["loss"]);
}

#[test]
fn an_objective_is_not_met_on_what_the_run_happens_to_show() {
    let cases = [
        ("undecided-exit-0", "undecided"),
        ("warmup-leaves-nothing", "undecided"),
        ("counts-past-the-end", "objective"),
        ("unfinished-counts-as-in-time", "objective"),
    ];
    for (name, kind) in cases {
        assert_eq!(fault_kinds(&run(name, 1)["designs"][0]), [kind], "{name}");
    }
    // The figure stays that of the minute as written, and the judge's is of all six.
    let objective = &run("counts-past-the-end", 1)["designs"][0]["objectives"][0];
    assert_eq!(objective["value"], 1.0);
    assert!((figure(objective, "judged_value") - 0.029).abs() < 0.002, "{objective}");
}

#[test]
fn a_design_that_is_behind_at_the_end_is_not_said_to_keep_up() {
    let cases = [
        ("keeps-up-with-most-undone-burst", true),
        ("hung-to-the-end-finishes-all", true),
        ("keeps-up-with-producers-blocked", false),
    ];
    for (name, works) in cases {
        let result = run(name, 0);
        assert_eq!(result["designs"][0]["works"], works, "{name}");
        assert!(!result["verdict"]["reasons"].to_string().contains("keeps up"), "{name}");
    }
    let hung = run("hung-to-the-end-finishes-all", 0);
    assert!(figure(&hung["designs"][0], "consumers.frozen.consumed") < 400.0);
}

#[test]
fn a_queue_that_nobody_reads_is_a_fault_with_its_time_until_full() {
    let design = &run("unread-queue-called-stable-classic", 0)["designs"][0];
    assert_eq!((&design["unstable"], fault_kinds(design)), (&json!(true), vec!["growth"]));
    let full_after_min = figure(&design["faults"][0], "full_after_ms") / 60e3;
    assert!((30.0..120.0).contains(&full_after_min), "{full_after_min}");
}

#[test]
fn capacity_keeps_all_of_a_slowed_trace_and_sees_a_store_fill_at_any_rate() {
    let times =
        figure(&answer("capacity capacity-trace-slides-off.toml", 0)["designs"][0], "times");
    assert!((0.19..0.22).contains(&times), "{times}");

    let line = "capacity ../../../scenarios/store-full.toml --design dead-letter-expired";
    for duration in ["30s", "120s"] {
        let found = answer(&format!("{line} --set duration={duration}"), 0);
        assert_eq!(found["designs"][0]["times"], 0.0, "{duration}");
    }
}

#[test]
fn the_bottleneck_is_what_has_to_go_for_capacity_to_rise() {
    let line =
        "capacity ../../../scenarios/store-full.toml --design discard-expired --set duration=20s";
    let design = &answer(line, 0)["designs"][0];
    assert_eq!(design["relief"], json!(["design.discard-expired.consumer.orders.count=2"]));
}

#[test]
fn a_failure_that_cannot_be_simulated_is_not_survived() {
    let arguments = "advise-untried-troubles.toml --set stress.length=30d";
    command(&format!("advise {arguments}")).assert().code(2);
    command(&format!("stress {arguments}")).assert().code(1);
}

#[test]
fn late_replies_that_outlast_an_outage_stop_their_queue_for_good() {
    let stress = answer("stress late-replies-after-an-outage.toml", 0);
    let outage = &stress["designs"][0]["trials"][0];
    assert_eq!((&outage["kind"], &outage["stalls"]), (&json!("offline"), &json!("replies")));
}

#[test]
fn neither_chance_nor_a_slower_way_to_the_dead_letter_queue_wins() {
    for seed in 0..10 {
        let result = answer(
            &format!("run two-replications-no-faster.toml --try-fixes never --seed {seed}"),
            0,
        );
        assert_ne!(result["verdict"]["best"], "one", "seed {seed}");
    }
    let line = "run ../../../scenarios/poison.toml --try-fixes never --set traffic=0.5 --design back-off --design quick-retries";
    assert_eq!(answer(line, 0)["verdict"]["best"], "quick-retries");
}

#[test]
fn among_designs_that_fail_the_one_that_fails_fewer_tenants_is_better() {
    let result = answer("run noisy-tenant.toml --set replications=1", 1);
    assert_eq!(result["verdict"]["best"], "queue-per-tenant");

    let fixes = fixes(named(&result, "selectors"));
    let cost_of = |key: &str| {
        &fixes.iter().find(|fix| fix["set"].to_string().contains(key)).expect(key)["cost"]
    };
    assert_eq!(cost_of("layout=per-consumer")["destinations"], 399.0);
    assert_eq!(cost_of("group.tenants-37.count=9")["instances"], 7.0);
}

#[test]
fn a_fix_takes_no_messages_and_no_order_from_those_who_were_fine() {
    let result = answer("run ../../../scenarios/store-full.toml --design discard-expired", 0);
    assert_eq!(fixes(&result["designs"][0]), [&Json::Null; 0]);

    let result = answer("run group-fix-destroys-order.toml", 0);
    assert!(!json!(fixes(&result["designs"][0])).to_string().contains("JMSXGroupID"));
}

#[test]
fn a_diagnosis_names_what_holds_the_messages_up() {
    let result = answer("run artemis-small-prefetch.toml", 0);
    let fix = fixes(&result["designs"][0])[0];
    assert_eq!(fix["set"], json!(["design.single.consumer.orders.prefetch=unlimited"]));

    for diagnosis in
        run("busy-consumer-blamed-on-window", 0)["designs"][0]["diagnoses"].as_array().unwrap()
    {
        assert!(
            diagnosis["kind"] != "window_blocked" || diagnosis["consumer"] != "ocr",
            "{diagnosis}"
        );
    }
    let summary = &run("topic-needs-fewer-than-it-has", 0)["designs"][0]["diagnoses"][0]["summary"];
    assert!(summary.as_str().unwrap().contains("2 instances that share the messages"), "{summary}");
}

#[test]
fn a_pool_with_fewer_instances_is_not_said_to_cost_more() {
    let line =
        "run pool-costs-more.toml --try-fixes never --design pool-on-400 --design queue-per-tenant";
    let reasons = answer(line, 0)["verdict"]["reasons"].to_string();
    assert!(
        reasons.contains("16 consumer instances against 800") && !reasons.contains("costs more"),
        "{reasons}"
    );
}

#[test]
#[ignore = "takes a minute"]
fn the_instances_of_each_consumer_add_up_to_the_total() {
    let advice = answer("advise container-counts.toml --cheapest", 0);
    let headline = advice["reasons"][0].as_str().unwrap();
    let (_, bracket) = headline.split_once("instances (").unwrap();
    let (bracket, _) = bracket.split_once(')').unwrap();
    let counts =
        bracket.split(", ").map(|part| part.rsplit(' ').next().unwrap().parse::<f64>().unwrap());
    assert_eq!(counts.sum::<f64>(), figure(&advice, "recommended.instances"), "{headline}");
}

#[test]
fn a_name_is_not_read_as_a_unit() {
    let output = command("sweep name-read-as-unit.toml --full --vary producer.p.rate=20/s,40/s")
        .output()
        .unwrap();
    let text = String::from_utf8(output.stdout).unwrap();
    assert!(text.contains("order_msgs") && !text.contains("µs"), "{text}");
}

#[test]
fn the_flags_of_a_fix_stay_on_one_line_to_be_pasted() {
    let text =
        String::from_utf8(command("run tried-wraps.toml --full").output().unwrap().stdout).unwrap();
    let lines = Vec::from_iter(text.lines().filter(|line| line.contains("--set")));
    assert!(!lines.is_empty(), "{text}");
    for line in lines {
        let (_, flags) = line.split_once("`--set ").expect(line);
        assert!(flags.contains('`'), "{line}");
    }
}

#[test]
fn capacity_is_found_above_the_traffic_at_which_batches_fill_too_slowly() {
    let found = answer("capacity batches-fill-slowly.toml --design fifo", 0);
    let times = figure(&found["designs"][0], "times");
    assert!((0.4..0.5).contains(&times), "{times}");
    assert!(found["notes"].to_string().contains("can also fail below its capacity"));
}

#[test]
fn a_stall_that_takes_rare_luck_is_looked_for_in_the_longest_run() {
    let faster = "consumer.pricer.slow=[{from='0s',to='unlimited',times=0.5}]";
    let late_replies = format!("rare-late-replies.toml --design sel --set {faster}");
    let zombies = "zombies-near-the-page.toml --design ttl5min --set traffic=0.239".to_owned();
    for system in [late_replies, zombies] {
        answer(&format!("run {system} --try-fixes never"), 1);
    }
}

#[test]
fn a_larger_page_is_offered_for_zombies_that_expire() {
    let result = answer("run zombies-near-the-page.toml --design ttl40 --set traffic=1.25", 1);
    let cures = |fix: &&Json| fix["set"].to_string().contains("page_size");
    assert!(fixes(&result["designs"][0]).iter().any(cures));
}

#[test]
fn a_run_that_missed_the_clusters_of_lateness_is_no_pass() {
    let fewer = "--set consumer.images.concurrency=2-4 --set consumer.videos.concurrency=1-3";
    answer(&format!("run lateness-in-clusters.toml --design default {fewer} --try-fixes never"), 1);
}

#[test]
fn an_outage_that_stops_a_queue_is_named_although_late_replies_gather_anyway() {
    let found = answer("stress rare-late-replies.toml --design sel", 0);
    assert!(found["designs"][0]["trials"][0]["stalls"].is_string());
}

#[test]
fn what_one_busy_instance_hogs_is_no_growth_while_the_others_have_time() {
    let changes = "--set duration=152s --set traffic=0.81 --set limits.messages=unlimited";
    let result = answer(&format!("run one-instance-hogs.toml {changes} --try-fixes never"), 0);
    assert_eq!(result["designs"][0]["works"], true);
}

#[test]
fn one_unlucky_replication_of_a_small_run_is_no_sure_miss() {
    // Over thousands of replications the p99 latency is under 2.8 s, against a limit of 3 s.
    let output =
        command("run one-unlucky-replication.toml --try-fixes never --json").output().unwrap();
    let result: Json = serde_json::from_slice(&output.stdout).unwrap();
    assert!(!fault_kinds(&result["designs"][0]).contains(&"objective"), "{}", result["verdict"]);
}

#[test]
fn an_outage_from_the_start_of_a_trace_is_no_growth() {
    let outage = r#"--set duration=2min --set consumer.chat.offline=[["0s","30s"]]"#;
    let line = format!("run ../../../scenarios/trace-replay.toml {outage} --try-fixes never");
    for design in answer(&line, 0)["designs"].as_array().unwrap() {
        assert_eq!(design["faults"], json!([]));
    }
}

#[test]
fn an_outage_late_in_a_trace_is_no_growth() {
    let result = answer("run outage-in-a-trace.toml --set traffic=1.38 --try-fixes never", 0);
    assert_eq!(result["designs"][0]["unstable"], false);
}
