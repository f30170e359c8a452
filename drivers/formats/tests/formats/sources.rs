use std::fs;

use longshore_formats::{Options, Source, load};

use crate::support::*;

const SCENARIO: &str = "steps:\n  - {at: 0s, addNode: {name: né😀, capacity: {cpu: 1}}}\n";

#[test]
fn every_encoding_gives_the_same_steps_on_the_same_lines() {
    // The comment is longer than a chunk, so some shift cuts each character and a CRLF in two.
    for shift in 0..6 {
        let text = format!("#{}\n{}{SCENARIO}", " ".repeat(shift), "#😀\n".repeat(20_000));
        let windows = format!("\u{feff}{}", text.replace('\n', "\r\n"));
        for bytes in [
            gzip(text.as_bytes()),
            windows.clone().into_bytes(),
            text.replace('\n', "\r").into_bytes(),
            windows.encode_utf16().flat_map(u16::to_le_bytes).collect(),
            windows.encode_utf16().flat_map(u16::to_be_bytes).collect(),
        ] {
            let loaded = try_load(bytes).unwrap();
            assert_eq!(outline(&loaded), ["0 né😀"]);
            assert_eq!(loaded.workload.steps[0].origin.line, 20_003);
            assert_eq!(loaded.warnings, []);
        }
    }
}

#[test]
fn another_encoding_is_named_and_never_misread() {
    assert_refused(*b"sn,cpu_milli,memory_mib,gpu\nn\xe9,1,1,0\n", 2, "save the file as UTF-8");
    let wide = |text: &str| Vec::from_iter(text.encode_utf16().flat_map(u16::to_le_bytes));
    assert_refused(wide(SCENARIO), 0, "UTF-16 without its mark");
    assert_refused(
        wide(&format!("\u{feff}{SCENARIO}")).split_last().unwrap().1,
        0,
        "cut off inside a character",
    );
}

#[test]
fn damaged_input_is_refused_even_if_its_start_parses() {
    let whole = gzip(SCENARIO.as_bytes());
    assert_refused(&whole[..whole.len() - 4], 0, "cut-off gzip");
    assert_refused(*b"PK\x03\x04\0\0", 0, "binary");
    assert_refused("# nothing\n", 0, "empty");
    assert_refused("{\"kind\": \"List\",\n\"items\": [", 2, "the end of the input");
    assert_refused("{\"steps\": [],\n}", 2, "a key in double quotes");
    assert_refused("steps:\n  - {at: 0s\n", 2, "invalid YAML");
    assert_refused("step: []", 1, "did you mean `steps`?");
}

#[test]
fn input_that_is_built_to_exhaust_the_reader_is_refused() {
    let level = |n| format!("a{n}: &a{n} [{}]\n", format!("*a{},", n - 1).repeat(10));
    let laughs: String = (1..10).map(level).collect();
    assert_refused(format!("a0: &a0 x\n{laughs}"), 7, "aliases expand");
    assert_refused("a: &a [*a]", 1, "contains it");
    assert_refused(format!("{{\"a\": {}", "[".repeat(100_000)), 1, "nesting");
    assert_refused(format!("a:\n{}x", "- ".repeat(200)), 2, "nesting");
    assert_refused("<a b='/>'>".repeat(100_000), 1, "nesting");
    let comment = gzip(format!(";{}\n", " ".repeat(1 << 20)).as_bytes());
    assert_refused(comment.repeat(100), 0, "times its size");
    assert_refused(SCENARIO.replace("né", &"n".repeat(2000)), 2, "longer than 1024");
}

#[test]
fn scalars_keep_their_text() {
    let labels = "labels: {a: 1.10, b: no, c: 007, d: }";
    let loaded = loaded(&SCENARIO.replace("capacity", &format!("{labels}, capacity")));
    let values: Vec<&str> = nodes(&loaded)[0].labels.values().map(|v| v.as_str()).collect();
    assert_eq!(values, ["1.10", "no", "007", ""]);
}

#[test]
fn json_escapes_are_decoded() {
    let node = r#"{"name": "\ud83d\ude00\/\"", "capacity": {"cpu": 1e0}}"#;
    let loaded = loaded(&format!("{{\t\"steps\":[{{\"at\":0,\"addNode\":{node}}}]}}"));
    assert_eq!(outline(&loaded), ["0 😀/\""]);
}

#[test]
fn a_message_escapes_control_characters() {
    let refusal = try_load("steps:\n- {at: \"\\e[2J\", removeApp: a}").unwrap_err().to_string();
    assert!(refusal.starts_with(r"error: in:2: `at`: `\u{1b}[2J` is not a duration"), "{refusal}");
}

#[test]
fn a_directory_is_read_by_name_and_what_is_no_input_gets_a_warning() {
    let directory = tempfile::tempdir().unwrap();
    let write = |name, text: &str| fs::write(directory.path().join(name), text).unwrap();
    write("b.yaml", &SCENARIO.replace("né😀", "b"));
    write("a.yaml", &SCENARIO.replace("né😀", "a"));
    write("README.md", "- a list\nand then: prose: more\n");
    write(".hidden", "\0");
    fs::create_dir(directory.path().join("more")).unwrap();
    let loaded = load(Source::open(directory.path()).unwrap(), Options::default()).unwrap();
    assert_eq!(outline(&loaded), ["0 a", "0 b"]);
    assert_eq!(loaded.warnings.len(), 2, "{:?}", loaded.warnings);

    write("c.yaml", "steps: [");
    assert!(load(Source::open(directory.path()).unwrap(), Options::default()).is_err());
    assert!(Source::open(&directory.path().join("absent")).is_err());
}

#[test]
fn flags_alone_make_a_workload() {
    let loaded = loaded_with(&[], with_nodes("2:vcore=1.5,memory=1Gi"));
    assert_eq!(outline(&loaded), ["0 node-0", "0 node-1"]);
    assert_eq!(nodes(&loaded)[0].capacity.to_string(), "cpu=1.5, memory=1Gi, pods=110");
    for spec in
        ["cpu=1", "0:cpu=1", "1:cpu", "1:cpu=1,vcore=1", "9999999:cpu=1", "1:nvidia.com/gpu=.5"]
    {
        let refusal = load(Vec::new(), with_nodes(spec)).unwrap_err();
        assert_eq!(&*refusal.errors[0].origin.file, "--nodes", "{spec}");
    }
}

#[test]
fn flag_nodes_avoid_the_names_of_the_inputs() {
    let loaded = loaded_with(&[&SCENARIO.replace("né😀", "node-0")], with_nodes("1:cpu=1"));
    assert_eq!(outline(&loaded), ["0 node-1", "0 node-0"]);
}
