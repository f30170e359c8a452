//! Says what a text is when it is no input, and what to give instead.

use crate::tables;
use longshore_documents::report::{Problem, quoted};

pub(super) const INPUTS: &str = "the inputs are scenarios, Kubernetes objects, queue configurations, \
                                 tables of jobs, Standard Workload Format and YARN SLS files";

/// What is often given by mistake. Some of it would pass for broken YAML or XML.
pub(super) fn mistaken(head: &str) -> Option<Problem> {
    let (line, first) = first_line(head)?;
    let starts =
        |start| first.get(..str::len(start)).is_some_and(|s| s.eq_ignore_ascii_case(start));
    let words: Vec<&str> = first.split_whitespace().collect();
    let this_is = |what, fix: &str| Some(Problem::new(line, format!("this is {what}")).fix(fix));
    if starts("```") {
        this_is("inside a Markdown code fence", "remove the lines that start with ```")
    } else if starts("<!doctype html") || starts("<html") {
        this_is("a web page", "download the raw file, not the page that shows it")
    } else if starts("version https://git-lfs.") {
        this_is("a Git LFS pointer", "get the file itself with `git lfs pull`")
    } else if words.contains(&"NAME") && words.contains(&"AGE") && !first.starts_with('#') {
        this_is("a table from `kubectl get`", "run it again with `-o yaml`")
    } else if first.starts_with("Name:  ") && head.contains("\nAnnotations:  ") {
        this_is("from `kubectl describe`", "use `kubectl get` with `-o yaml`")
    } else if words.first() == Some(&"JobID") && head.contains("\n-----") {
        this_is(
            "a table from `sacct`, which cuts its values short",
            "run it again with --parsable2",
        )
    } else {
        alea_machines(head)
    }
}

/// Text that is neither a tree nor a trace.
pub(super) fn unknown(head: &str) -> Problem {
    let (line, first) = first_line(head).unwrap_or_default();
    let is_table = [',', ';', '\t'].into_iter().any(|delimiter| {
        let mut rows = head.lines().filter(|row| !row.trim().is_empty()).skip(1);
        let count = first.matches(delimiter).count();
        count > 1 && rows.next().is_some_and(|row| row.matches(delimiter).count() == count)
    });
    let (what, fix) = match is_table {
        true => ("a table without known titles", tables::COLUMNS_NEEDED),
        false => ("plain text", INPUTS),
    };
    let cause = format!("this is {what}, which is no input; it starts with {}", quoted(first));
    Problem::new(line, cause).fix(fix)
}

fn first_line(head: &str) -> Option<(u32, &str)> {
    (1..).zip(head.lines().map(str::trim)).find(|(_, line)| !line.is_empty())
}

/// Each row has an id, a name, and the nodes, processors, speed and memory of one cluster.
fn alea_machines(head: &str) -> Option<Problem> {
    let flag = |row: &str| {
        let fields: Vec<&str> = row.split_whitespace().collect();
        let numbers = fields.iter().map(|field| field.parse::<f64>().is_ok());
        let is_machine = numbers.eq([true, false, true, true, true, true]);
        is_machine.then(|| format!("--nodes {}:cpu={}", fields[2], fields[3]))
    };
    let rows = head.lines().filter(|row| !row.trim().is_empty() && !row.starts_with(['#', ';']));
    let flags: Vec<String> = rows.map_while(flag).take(20).collect();
    let cause = "this is a machine list of the Alea simulator, which is not read";
    let fix = format!("give its machines as {}", flags.join(" "));
    (!flags.is_empty()).then(|| Problem::new(0, cause).fix(fix))
}
