use super::*;
use crate::ScenarioFile;
use crate::render::answer;
use crate::render::folder::Files;

const MARKUP: &str = "=</svg><script>x</script>\"'&|../\u{1}";

fn files(name: &str, designs: usize, consumers: usize) -> Files {
    let quoted = |text: String| toml::Value::from(text).to_string();
    let mut text = "duration = '60s'\n[[producer]]\nname = 'p'\nrate = '1/s'\n".to_owned();
    text += "[[consumer]]\nname = 'c'\n";
    text.extend((0..designs).map(|n| format!("[[design]]\nname = {}\n", quoted(format!("d{n}")))));
    let mut scenario = ScenarioFile::from_toml(&text, "test.toml").unwrap().check().unwrap();
    let result = samples::result(name, designs, consumers);
    for (design, result) in scenario.designs.iter_mut().zip(&result.designs) {
        design.name.clone_from(&result.name);
    }
    let destinations = (0..designs).map(|_| Vec::new()).collect();
    let report = Report { scenario, result, destinations, findings: Vec::new(), baseline: None };
    answer::files(&report, None)
}

#[test]
fn names_stay_text_in_every_format() {
    for (name, bytes) in files(MARKUP, 2, 2) {
        let text = String::from_utf8(bytes).unwrap();
        assert!(!name.contains("..") && !text.contains('\u{1}'), "{name}");
        match name.rsplit('.').next().unwrap() {
            "svg" => _ = roxmltree::Document::parse(&text).expect(&name),
            "html" | "md" => assert!(!text.contains("<script"), "{name}"),
            "csv" => assert!(text.lines().skip(1).all(|row| row.starts_with("\"'=")), "{name}"),
            _ => {}
        }
    }
}

#[test]
fn a_thousand_consumers_and_destinations_make_no_larger_charts_than_ten() {
    let few = files("x", 2, 10);
    let many = files("x", 2, 1000);
    for name in
        ["depth-by-consumer", "depth-by-destination", "latency-by-consumer", "latency-over-time"]
    {
        let file = format!("charts/{name}.svg");
        let of_few = str::from_utf8(&few[&file]).unwrap();
        let of_many = str::from_utf8(&many[&file]).unwrap();
        assert_eq!(height(of_many), height(of_few), "{name}");
        assert!(of_many.contains("the other 995"), "{name}");
    }
}

fn height(svg: &str) -> String {
    let document = roxmltree::Document::parse(svg).unwrap();
    document.root_element().attribute("height").unwrap().to_owned()
}
