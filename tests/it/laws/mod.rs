//! The six laws of `src/analysis/README.md`, on random systems and across commands.
//!
//! Each law has a few systems of its own here. To hold all the laws to many more:
//!
//! ```text
//! cargo test --test it laws::all -- --ignored --nocapture
//! ```

mod generate;
mod subject;

use std::ops::Range;

use rayon::prelude::*;
use serde_json::Value as Json;

use self::generate::FIRST_WHOLE_SYSTEM;
use self::subject::{FILE, Subject, fails, list, number, text, texts, works};
use crate::support::figure;

/// The error says how the law is broken.
type Law = fn(&Subject) -> Result<(), String>;

const LAWS: [(&str, Law); 6] = [
    ("one answer", one_answer),
    ("where the run ends decides nothing", the_end_decides_nothing),
    ("no evidence is no pass", no_evidence_is_no_pass),
    ("a claim is an experiment", a_claim_is_an_experiment),
    ("the advice is the cheapest", the_advice_is_the_cheapest),
    ("names and order decide nothing", names_decide_nothing),
];

/// The search for a capacity ends within 2%, and near it chance decides over a few percent more.
const CAPACITY_TOLERANCE: f64 = 1.1;

macro_rules! require {
    ($holds:expr, $($why:tt)*) => {
        let holds: bool = $holds;
        if !holds {
            return Err(format!($($why)*));
        }
    };
}

fn one_answer(subject: &Subject) -> Result<(), String> {
    let run = subject.run();
    let any_works = run.designs().iter().any(works);
    let headline = text(&run.json["verdict"]["reasons"][0]);
    let denies = ["No design", "does not work", "is undecided:"]
        .iter()
        .any(|words| headline.contains(words));
    require!(denies != any_works, "some design works: {any_works}, but `{headline}`");
    let is_unmet = subject.system.has_objectives && !any_works;
    require!(run.status == i32::from(is_unmet), "run exits with {}: {headline}", run.status);
    for design in run.designs() {
        require!(works(design) == list(&design["faults"]).is_empty(), "{}", design["faults"]);
        let is_best = run.json["verdict"]["best"] == design["name"];
        require!(!is_best || works(design) == any_works, "the best does not work: {headline}");
    }

    let sweep = subject.ask(&["sweep", FILE, "--vary", "traffic=1"], &[]);
    let stress = subject.ask(&["stress", FILE, "--design", "d0"], &[]);
    let capacity = subject.capacity();
    let others = [
        ("sweep", list(&sweep.json["points"][0]["designs"])),
        ("stress", stress.designs()),
        ("capacity", capacity.designs()),
    ];
    for (command, designs) in others {
        require!(!designs.is_empty(), "{command} has no design");
        for (theirs, own) in designs.iter().zip(run.designs()) {
            let is_same = theirs["works"] == own["works"] && theirs["faults"] == own["faults"];
            require!(is_same, "{command} has {}, and run {}", theirs["faults"], own["faults"]);
        }
    }

    let first = &run.designs()[0];
    let times = number(&capacity.designs()[0]["times"]);
    require!((times >= 1.0) == works(first), "capacity is {times} with {}", first["faults"]);
    require!((capacity.status == 0) == works(first), "capacity exits with {}", capacity.status);
    if times > 0.0 {
        let at_capacity = subject.run_design(first, &[format!("traffic={times}")]);
        require!(works(&at_capacity), "at its capacity of {times}: {}", at_capacity["faults"]);
    }
    Ok(())
}

fn the_end_decides_nothing(subject: &Subject) -> Result<(), String> {
    for (short, long) in subject.run().designs().iter().zip(subject.longer_run().designs()) {
        if !works(short) {
            continue;
        }
        require!(!fails(long), "{} works, but in a longer run: {}", short["name"], long["faults"]);
        // The plain figures are a check that does not rest on the judge.
        let growth_per_s = figure(long, "depth.growth_per_s");
        let is_level = growth_per_s < 0.01 * figure(long, "throughput_per_s");
        require!(is_level, "{} works, but grows by {growth_per_s}/s", short["name"]);
        for objective in list(&long["objectives"]) {
            let value = number(&objective["value"]);
            let is_far_out = value > 1.25 * number(&objective["max"])
                || 1.0 - value > 1.5 * (1.0 - number(&objective["min"]));
            require!(!is_far_out, "{} works, but in a longer run: {objective}", short["name"]);
        }
    }

    let times = number(&subject.capacity().designs()[0]["times"]);
    let higher_limit = (4 * subject.system.max_messages).to_string();
    // The limit on messages only saves time, but it also bounds the evidence, and the longer run needs
    // a higher one. So where the two differ, both are asked again without it.
    is_same_capacity(subject, times, subject.capacity_over(4, &higher_limit)).or_else(|_| {
        let [times, later] = [1, 4].map(|runs| subject.capacity_over(runs, "unlimited"));
        is_same_capacity(subject, times, later)
    })
}

fn is_same_capacity(subject: &Subject, times: f64, later: f64) -> Result<(), String> {
    require!(times <= CAPACITY_TOLERANCE * later, "capacity falls from {times} to {later}");
    // An objective is on the measured time, so more quiet time does thin out an incident.
    if subject.system.is_steady {
        require!(later <= CAPACITY_TOLERANCE * times, "capacity rises from {times} to {later}");
    }
    Ok(())
}

fn no_evidence_is_no_pass(subject: &Subject) -> Result<(), String> {
    let first = &subject.run().designs()[0];
    let mistyped = subject.run_design(first, &["consumer.for_a.selector=kind = 'A'".to_owned()]);
    require!(!works(&mistyped), "it works although a consumer gets nothing");
    if subject.system.has_objectives && !subject.system.is_steady {
        let warmup = format!("warmup={}ms", subject.system.duration_s * 1000 - 100);
        require!(!works(&subject.run_design(first, &[warmup])), "it works on 100 ms of the run");
    }
    for design in subject.run().designs().iter().filter(|design| works(design)) {
        for objective in list(&design["objectives"]) {
            require!(objective["outcome"] == "met", "it works, although: {objective}");
        }
    }
    Ok(())
}

fn a_claim_is_an_experiment(subject: &Subject) -> Result<(), String> {
    let run = subject.ask(&["run", FILE, "--design", "d0"], &[]);
    let design = &run.designs()[0];
    for diagnosis in list(&design["diagnoses"]) {
        if let Some(fix) = list(&diagnosis["fixes"]).first() {
            fix_holds(subject, design, fix).map_err(|why| format!("{}: {why}", fix["set"]))?;
        }
    }

    let capacity = &subject.capacity().designs()[0];
    if capacity["bottleneck"].is_string() {
        // The relief of a design that sustains nothing is for today's traffic.
        let sustains_any = number(&capacity["times"]) > 0.0;
        let breaks_at = if sustains_any { number(&capacity["breaks_at"]) } else { 1.0 };
        let mut changes = texts(&capacity["relief"]);
        changes.push(format!("traffic={breaks_at}"));
        let relieved = subject.run_design(design, &changes);
        require!(!fails(&relieved), "with {changes:?}: {}", relieved["faults"]);
    }
    Ok(())
}

fn fix_holds(subject: &Subject, design: &Json, fix: &Json) -> Result<(), String> {
    let set = texts(&fix["set"]);
    let metric = text(&fix["metric"]);
    let fixed = subject.run_design(design, &set);
    require!(figure(&fixed, metric) == number(&fix["after"]), "it gives another {metric}");
    let added = figure(&fixed, "broker.instances") - figure(design, "broker.instances");
    require!(added == number(&fix["cost"]["instances"]), "it adds {added} instances");
    if set.iter().any(|change| change.contains("pending_limit")) {
        require!(number(&fix["cost"]["lost"]) > 0.0, "it evicts a subscriber at no cost");
        return Ok(());
    }
    require!(works(&fixed) || !works(design), "it breaks the design: {}", fixed["faults"]);

    let longer = subject.longer(10);
    let without = subject.run_design(design, &longer);
    let with = subject.run_design(design, &[&set[..], &longer].concat());
    let [done, done_before] = [&with, &without].map(|run| figure(run, "messages.consumed"));
    require!(done >= 0.995 * done_before, "in a longer run {done} are done, against {done_before}");
    let [disorder, disorder_before] = [&with, &without].map(|run| {
        figure(run, "messages.out_of_order") / figure(run, "messages.consumed").max(1.0)
    });
    require!(
        disorder <= disorder_before + 0.005,
        "in a longer run {disorder} are out of order, against {disorder_before}"
    );

    for part in set.iter().filter(|_| set.len() > 1) {
        let rest = Vec::from_iter(set.iter().filter(|other| *other != part).cloned());
        let smaller = subject.run_design(design, &rest);
        let is_same =
            smaller["consumers"] == fixed["consumers"] && smaller["faults"] == fixed["faults"];
        let is_no_worse = works(&smaller) && figure(&smaller, metric) <= figure(&fixed, metric);
        require!(!is_same && !is_no_worse, "it does as well without {part}");
    }
    Ok(())
}

fn the_advice_is_the_cheapest(subject: &Subject) -> Result<(), String> {
    let advice = subject.ask(&["advise", FILE, "--design", "d0", "--out", "advice"], &[]);
    let as_written_works =
        texts(&advice.json["reasons"]).concat().contains("works at today's traffic.");
    require!(as_written_works == works(&subject.run().designs()[0]), "run disagrees on `d0`");
    let chosen = &advice.json["recommended"];
    require!(chosen.is_null() == (advice.status == 1), "advise exits with {}", advice.status);
    if chosen.is_null() {
        return Ok(());
    }
    let instances = number(&chosen["instances"]);
    for other in list(&advice.json["runners_up"]) {
        let is_cheaper = number(&other["instances"]) < instances;
        require!(
            !is_cheaper || other["meets_requirements"] == false,
            "{} is cheaper",
            other["name"]
        );
    }
    for row in list(&advice.json["frontier"]) {
        let meets_demand = number(&row["headroom"]) >= 1.25 && row["breaks_objective"] == false;
        require!(!meets_demand || number(&row["instances"]) >= instances, "{row} is cheaper");
    }

    let arguments = ["run", "advice/recommended.toml", "--try-fixes", "never"];
    let today = subject.ask(&arguments, &[]).json["designs"][0].take();
    require!(works(chosen) && works(&today), "what it recommends has {}", today["faults"]);
    // A container counts at its maximum, which today's traffic need not call for.
    let consumers = today["consumers"].as_object().unwrap().values();
    let deployed: f64 = consumers.map(|consumer| figure(consumer, "instances")).sum();
    require!(deployed == instances, "it has {deployed} instances, and not {instances}");
    let grown =
        subject.ask(&arguments, &[subject.longer(30), vec!["traffic=1.25".to_owned()]].concat());
    let grown = &grown.designs()[0];
    require!(!fails(grown), "in a longer run at 1.25 times it has {}", grown["faults"]);
    Ok(())
}

fn names_decide_nothing(subject: &Subject) -> Result<(), String> {
    let run = subject.run();
    let mut designs = subject.system.designs.clone();
    designs.reverse();
    subject.write("reversed.toml", &(subject.system.workload.clone() + &designs.concat()));
    let reversed = subject.ask(&["run", "reversed.toml", "--try-fixes", "never"], &[]);
    let best = &run.json["verdict"]["best"];
    require!(reversed.json["verdict"]["best"] == *best, "in reverse order {best} is not best");
    for (own, other) in run.designs().iter().zip(reversed.designs().iter().rev()) {
        require!(own["faults"] == other["faults"], "in reverse order: {}", other["faults"]);
    }

    // These names look like units, and give other random streams.
    let renamed = subject
        .text()
        .replace("for_a", "z_ms")
        .replace("for_b", "b_per_s")
        .replace("shop", "bytes");
    subject.write("renamed.toml", &renamed);
    let renamed = subject.ask(&["run", "renamed.toml", "--try-fixes", "never"], &[]);
    for (own, other) in run.designs().iter().zip(renamed.designs()) {
        let is_opposite = (works(own) && fails(other)) || (fails(own) && works(other));
        require!(!is_opposite, "{} becomes {}", own["faults"], other["faults"]);
    }
    Ok(())
}

/// Holds each of the `seeds`' systems to `laws`, unless `LAW_SEEDS` names others, as `500..600`.
#[track_caller]
fn hold(laws: &[(&str, Law)], mut seeds: Range<u64>) {
    if let Ok(others) = std::env::var("LAW_SEEDS") {
        let (from, to) = others.split_once("..").expect("LAW_SEEDS is a range");
        seeds = from.parse().unwrap()..to.parse().unwrap();
    }
    let broken_by = |seed: u64| {
        let subject = Subject::new(seed);
        let mut broken = Vec::new();
        for (name, law) in laws {
            if let Err(why) = law(&subject) {
                println!("Seed {seed} breaks `{name}`: {why}\n{}", subject.text());
                broken.push((seed, *name));
            }
        }
        broken
    };
    let broken: Vec<_> =
        Vec::from_iter(seeds).into_par_iter().with_max_len(1).flat_map(broken_by).collect();
    assert!(broken.is_empty(), "{broken:?}");
}

#[test]
fn every_command_gives_one_answer() {
    hold(&LAWS[0..1], 0..2);
}

#[test]
fn where_the_run_ends_decides_nothing() {
    hold(&LAWS[1..2], 5..7);
}

#[test]
fn a_design_without_evidence_does_not_pass() {
    hold(&LAWS[2..3], 0..12);
}

#[test]
fn fixes_and_bottlenecks_hold_when_they_are_tried() {
    hold(&LAWS[3..4], 5..7);
}

#[test]
fn the_advice_is_the_cheapest_that_it_shows() {
    hold(&LAWS[4..5], 0..2);
}

#[test]
fn names_and_order_decide_nothing() {
    hold(&LAWS[5..6], 0..12);
}

#[test]
#[ignore = "takes about a quarter of a minute for each system"]
fn all_laws_hold_on_many_systems() {
    hold(&LAWS, 0..500);
}

#[test]
fn the_laws_hold_on_whole_systems() {
    hold(&LAWS, FIRST_WHOLE_SYSTEM..FIRST_WHOLE_SYSTEM + 2);
}

/// In these a fix helps only until a backlog has grown.
#[test]
fn a_fix_that_leaves_a_whole_system_failing_holds_in_a_longer_run() {
    for seed in [FIRST_WHOLE_SYSTEM + 10, FIRST_WHOLE_SYSTEM + 20] {
        hold(&LAWS[3..4], seed..seed + 1);
    }
}

#[test]
#[ignore = "takes about a quarter of a minute for each system"]
fn all_laws_hold_on_many_whole_systems() {
    hold(&LAWS, FIRST_WHOLE_SYSTEM..FIRST_WHOLE_SYSTEM + 40);
}
