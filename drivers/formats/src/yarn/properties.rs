//! A Hadoop configuration file, which remembers the properties that nothing has used.

use std::collections::BTreeMap;

use longshore_engine::Name;

use longshore_documents::limits::{NESTING_MAX, VALUES_MAX};
use longshore_documents::report::{Parsed, Problem, Report};
use longshore_documents::tree::Node;

const PREFIX: &str = "yarn.scheduler.capacity.";

/// By name, without the capacity scheduler's prefix.
#[derive(Default)]
pub(crate) struct Properties {
    unused: BTreeMap<Name, Node>,
    root_element: String,
}

impl Properties {
    /// Reads XML, or lines of `name=value`.
    pub fn read(text: &str, report: &mut Report) -> Parsed<Self> {
        if text.trim_start().starts_with('<') {
            Self::from_xml(text, report)
        } else {
            Self::from_lines(text, report)
        }
    }

    /// Whether a document has the capacity scheduler's properties, or is one of EMR's for another file.
    pub fn are_within(document: &Node) -> bool {
        document.has("Classification") || document.walk().any(|node| is_ours(&node.key))
    }

    /// Those at any depth of a document, if it has any.
    pub fn within(document: &Node, report: &mut Report) -> Parsed<Option<Self>> {
        let mut all = Self::default();
        for node in document.walk().filter(|node| is_ours(&node.key)) {
            let name = node.key.rsplit(':').next().unwrap_or_default();
            all.set((name, node.text()?), node.line, report);
        }
        Ok((!all.unused.is_empty()).then_some(all))
    }

    fn from_lines(text: &str, report: &mut Report) -> Parsed<Self> {
        let mut all = Self::default();
        for (line, row) in (1..).zip(text.lines()) {
            if !(row.trim().is_empty() || row.trim_start().starts_with(['#', '!'])) {
                let pair = row.split_once('=').filter(|_| !row.ends_with('\\'));
                let (name, value) = pair.ok_or_else(|| {
                    Problem::new(line, "this is no property").fix("write name=value on one line")
                })?;
                all.set((name.trim(), value), line, report);
            }
        }
        Ok(all)
    }

    fn set(&mut self, (name, value): (&str, &str), line: u32, report: &mut Report) {
        let name = name.strip_prefix(PREFIX).unwrap_or(name);
        // Hadoop takes an empty value as unset, but a lone space is an ACL that admits nobody.
        if value.is_empty() || (value.trim().is_empty() && !name.contains(".acl_")) {
            return;
        }
        if let Some(earlier) = self.unused.insert(name.into(), Node::of_text(name, line, value)) {
            let cause = format!("`{name}` is also set on line {}; this value holds", earlier.line);
            report.warn(Problem::new(line, cause));
        }
    }

    fn from_xml(xml: &str, report: &mut Report) -> Parsed<Self> {
        check_nesting(xml)?;
        let trimmed = xml.trim_start();
        let first_line = 1 + line_ends(&xml[..xml.len() - trimmed.len()]);
        let options =
            roxmltree::ParsingOptions { nodes_limit: VALUES_MAX as u32, ..Default::default() };
        let document =
            roxmltree::Document::parse_with_options(trimmed, options).map_err(|error| {
                Problem::new(first_line + error.pos().row - 1, format!("invalid XML: {error}"))
            })?;
        let root = document.root_element();
        let mut all = Self { root_element: root.tag_name().name().into(), ..Self::default() };
        let (mut line, mut offset) = (first_line, 0);
        for element in root.descendants().filter(roxmltree::Node::is_element) {
            line += line_ends(&trimmed[offset..element.range().start]);
            offset = element.range().start;
            if element.has_tag_name("include") {
                return Err(Problem::new(line, "XInclude is not followed")
                    .fix("paste the included file in"));
            }
            if !element.has_tag_name("property") {
                continue;
            }
            let name = part(element, "name")
                .ok_or_else(|| Problem::new(line, "the property has no name"))?;
            all.set((&name, &part_untrimmed(element, "value").unwrap_or_default()), line, report);
        }
        Ok(all)
    }

    /// What the file is, if it is not the capacity scheduler's.
    pub fn other_purpose(&self) -> Option<Problem> {
        let (what, fix) = if self.unused.contains_key("root.queues") {
            return None;
        } else if self.root_element == "allocations" {
            ("the allocation file of YARN's fair scheduler", "convert it with `yarn fs2cs`")
        } else if self.unused.keys().any(|name| name.starts_with("yarn.sls.")) {
            (
                "the settings file of YARN's load simulator",
                "give sizes in the job and node files, or with --nodes",
            )
        } else {
            ("a file without yarn.scheduler.capacity.root.queues", "give capacity-scheduler.xml")
        };
        Some(Problem::new(0, format!("this is {what}, which is not read")).fix(fix))
    }

    /// The value without blanks around it.
    pub(super) fn take(&mut self, name: &str) -> Option<Node> {
        let node = self.take_untrimmed(name)?;
        Some(Node::of_text(&node.key, node.line, node.text().unwrap_or_default().trim()))
    }

    pub(super) fn take_untrimmed(&mut self, name: &str) -> Option<Node> {
        self.unused.remove(name)
    }

    /// Uses up a property if it has the value that needs no carrying over.
    pub(super) fn take_if_is(&mut self, name: &str, neutral: &str) {
        let is_neutral =
            |node: &Node| node.text().is_ok_and(|text| text.trim().eq_ignore_ascii_case(neutral));
        if self.unused.get(name).is_some_and(is_neutral) {
            self.unused.remove(name);
        }
    }

    pub(super) fn unused(&self) -> impl Iterator<Item = &Node> {
        self.unused.values()
    }
}

/// Dataproc puts the file's name before that of a property.
fn is_ours(key: &str) -> bool {
    key.trim_start_matches("capacity-scheduler:").starts_with(PREFIX)
}

fn part(property: roxmltree::Node<'_, '_>, name: &str) -> Option<String> {
    part_untrimmed(property, name).map(|text| text.trim().to_owned())
}

fn part_untrimmed(property: roxmltree::Node<'_, '_>, name: &str) -> Option<String> {
    match property.children().find(|child| child.has_tag_name(name)) {
        Some(child) => {
            Some(child.children().filter(|n| n.is_text()).filter_map(|n| n.text()).collect())
        }
        None => property.attribute(name).map(str::to_owned),
    }
}

fn line_ends(text: &str) -> u32 {
    text.bytes().filter(|&byte| byte == b'\n').count() as u32
}

/// The XML parser recurses for each level, so the depth is bounded before it runs.
fn check_nesting(xml: &str) -> Parsed<()> {
    let (mut rest, mut depth) = (xml, 0_usize);
    while let Some((_, tag)) = rest.split_once('<') {
        let sections = [("!--", "-->"), ("![CDATA[", "]]>"), ("?", "?>"), ("!", ">")];
        if let Some((start, end)) = sections.iter().find(|(start, _)| tag.starts_with(start)) {
            rest = tag[start.len()..].split_once(end).map_or("", |(_, after)| after);
            continue;
        }
        let mut quote = None;
        let end = tag.find(|c| {
            match quote {
                None if c == '"' || c == '\'' => quote = Some(c),
                Some(open) if c == open => quote = None,
                _ => {}
            }
            c == '>' && quote.is_none()
        });
        let (tag, after) = tag.split_at(end.unwrap_or(tag.len()));
        rest = after;
        if tag.starts_with('/') {
            depth = depth.saturating_sub(1);
        } else if !tag.ends_with('/') {
            depth += 1;
        }
        if depth > NESTING_MAX {
            let line = 1 + line_ends(&xml[..xml.len() - rest.len()]);
            return Err(Problem::new(line, format!("nesting is deeper than {NESTING_MAX} levels")));
        }
    }
    Ok(())
}
