//! Hands each input to its reader, and joins what they found.

use std::path::Path;

use longshore_engine::Config;

use super::configs::{only_config, scenario_config};
use super::flags;
use super::kind::{Kind, STATE_DUMP_OBJECTS, unknown_text};
use super::queue_file::choose;
use crate::queues::{Dialect, Judge, Partitions, Settings, partitions};
use crate::tables::{self, History, Mapping};
use crate::yarn::{self, Properties, Sls};
use crate::{scenario, swf};
use longshore_documents::report::{Parsed, Problem, Report};
use longshore_documents::source::{Source, Syntax, Text};
use longshore_documents::timeline::Timeline;
use longshore_documents::tree::{self, Node, Part};
use longshore_documents::workload::{Origin, Step, Workload};
use longshore_objects::Manifests;

pub(super) struct Inputs<'a> {
    pub timeline: Timeline,
    partition: Option<&'a str>,
    objects: Manifests,
    settings: Settings,
    sls: Sls,
    logs: Vec<swf::Log>,
    mapping: Mapping,
    histories: Vec<History>,
    configs: Vec<(Origin, Config)>,
}

/// What is known of the file that is being read.
struct Reading<'a> {
    directory: Option<&'a Path>,
    /// What is not an input gets a warning, not an error.
    incidental: bool,
    is_empty: bool,
    /// Some of it was taken as an input.
    recognised: bool,
    /// Of the scenario that is being read.
    steps: Vec<Step>,
    /// Items whose kind only the end of their list can tell.
    kindless: Vec<Node>,
}

impl<'a> Inputs<'a> {
    pub fn new(timeline: Timeline, partition: Option<&'a str>, mapping: Mapping) -> Self {
        let (objects, settings, sls, logs, histories, configs) = Default::default();
        Self { timeline, partition, objects, settings, sls, logs, mapping, histories, configs }
    }

    pub fn read(&mut self, source: Source, report: &mut Report) {
        report.file = source.name.clone();
        if source.is_stray() {
            return report.warn(
                Problem::new(0, "skipped, since it is not a file").fix("name it as an input"),
            );
        }
        let (directory, incidental) = (source.directory(), source.incidental);
        let may_be_prose = source.may_be_prose();
        let (steps, kindless) = Default::default();
        let mut reading = Reading {
            directory: directory.as_deref(),
            incidental,
            is_empty: true,
            recognised: false,
            steps,
            kindless,
        };
        let read = source.into_text().and_then(|mut text| {
            if text.is_binary() {
                let problem = text.finish(Ok(())).err();
                problem.into_iter().for_each(|problem| reading.unused(problem, report));
                return Ok(());
            }
            let read = self.read_text(&mut text, &mut reading, report);
            text.finish(read)
        });
        match read {
            Err(problem) if may_be_prose && !reading.recognised => reading.unused(problem, report),
            read => drop(report.ok(read)),
        }
    }

    fn read_text(
        &mut self,
        text: &mut Text,
        reading: &mut Reading<'_>,
        report: &mut Report,
    ) -> Parsed<()> {
        let syntax = Syntax::of(text.head());
        let is_marked = text.head().trim_start().starts_with(['<', '{', '[']);
        let is_table = (!is_marked && tables::has_header(text.head(), &self.mapping))
            || (syntax == Syntax::Other && !self.mapping.is_empty() && !reading.incidental);
        reading.recognised = is_table || syntax == Syntax::Swf;
        match syntax {
            _ if is_table => self.histories.extend(tables::read(
                text,
                &self.mapping,
                &mut self.timeline,
                report,
            )?),
            Syntax::Tree => {
                tree::stream(text, &mut |part| {
                    let read = self.read_part(part, reading, report);
                    report.ok(read);
                    if report.is_full() { Err(Problem::new(0, "too many errors")) } else { Ok(()) }
                })?;
                if reading.is_empty && !text.has_failed() {
                    reading.unused(Problem::new(0, "the input is empty"), report);
                }
            }
            Syntax::Xml | Syntax::Properties => {
                let properties = Properties::read(&text.rest(), report)?;
                match properties.other_purpose() {
                    Some(problem) => reading.unused(problem, report),
                    None => {
                        let all = vec![("default".into(), yarn::config(properties, report))];
                        self.add_config(all, 0, report);
                    }
                }
            }
            Syntax::Swf => self.logs.push(swf::Log::read(text, &mut self.timeline, report)?),

            Syntax::Other => reading.unused(unknown_text(text.head()), report),
        }
        Ok(())
    }

    fn read_part(
        &mut self,
        part: Part<'_>,
        reading: &mut Reading<'_>,
        report: &mut Report,
    ) -> Parsed<()> {
        let Part { node, preceding, repeated_keys, runs_on } = part;
        runs_on.into_iter().for_each(|problem| report.warn_once("runs on", problem));
        let kind = match preceding {
            Some(_) if node.key == "steps" => Kind::Scenario,
            Some(_) => Kind::Object,
            None => Kind::of(&node),
        };
        for problem in repeated_keys {
            match kind {
                // kubectl lets these pass, so manifests in use have them.
                Kind::Object => {
                    report.warn_once("duplicate key", problem.within("the last value holds"))
                }
                Kind::Unused(_) => {}
                _ => report.error(problem),
            }
        }
        reading.is_empty = false;
        reading.recognised |= !matches!(kind, Kind::Unused(_));
        match (kind, preceding) {
            (Kind::Scenario, Some(_)) => self.read_step(&node, reading, report)?,
            (Kind::Scenario, None) => self.end_scenario(&node, reading, report)?,
            (Kind::Object, Some(preceding)) => {
                let list = preceding.iter().find(|entry| entry.key == "kind");
                match kind_of_item(&node, list.map_or(Ok(""), Node::text)?)? {
                    Some(kind) => self.read_object(kind, &node, report)?,
                    None => reading.kindless.push(node),
                }
            }
            (Kind::Object, None) => {
                let kind = node.text_at("kind")?;
                if kind.is_empty() && node.has("apiVersion") && node.has("items") {
                    let cause =
                        "the list may be cut off: it lacks `kind`, which kubectl writes last";
                    report.warn(node.problem(cause).fix("get it again, or add `kind: List`"));
                }
                self.read_items(&std::mem::take(&mut reading.kindless), kind, report);
                self.read_object(kind, &node, report)?;
            }
            (Kind::StateDump, _) => {
                self.read_object("List", node.need(STATE_DUMP_OBJECTS)?, report)?
            }
            (Kind::Queues, _) => {
                let all = partitions(&node, &mut Judge::new(report, Some(Dialect::Longshore)));
                self.add_config(all, node.line, report);
            }
            (Kind::Settings, _) => self.settings.add(&node, report)?,
            (Kind::Yarn, _) => {
                let config = Properties::within(&node, report)?
                    .map(|it| ("default".into(), yarn::config(it, report)));
                self.add_config(Vec::from_iter(config), node.line, report);
            }
            (Kind::Sls, _) => self.sls.add(&node, &mut self.timeline, report)?,
            (Kind::Unused(problem), _) => reading.unused(problem, report),
        }
        Ok(())
    }

    fn read_object(&mut self, kind: &str, object: &Node, report: &mut Report) -> Parsed<()> {
        match kind {
            _ if object.has("items") && (kind.is_empty() || kind.ends_with("List")) => {
                self.read_items(object.list("items")?, kind, report);
                Ok(())
            }
            "" => Err(object.problem("the object has no `kind`")),
            "ConfigMap" if Settings::is_scheduler_map(object) => self.settings.add(object, report),
            _ if Settings::is_release(object) => self.settings.add(object, report),
            _ => self.objects.add(kind, object, &mut self.timeline, report),
        }
    }

    fn read_items(&mut self, items: &[Node], list_kind: &str, report: &mut Report) {
        for item in items {
            let kind = kind_of_item(item, list_kind);
            let read = kind.and_then(|kind| self.read_object(kind.unwrap_or(""), item, report));
            report.ok(read);
        }
    }

    fn read_step(
        &mut self,
        step: &Node,
        reading: &mut Reading<'_>,
        report: &mut Report,
    ) -> Parsed<()> {
        let (directory, partition) = (reading.directory, self.partition);
        let load =
            |node: &Node, report: &mut Report| scenario_config(node, directory, partition, report);
        scenario::read_step(step, &mut reading.steps, &mut self.timeline, &load, report)
    }

    fn end_scenario(
        &mut self,
        document: &Node,
        reading: &mut Reading<'_>,
        report: &mut Report,
    ) -> Parsed<()> {
        // Steps are left in the document only if their list has an anchor or is an alias.
        for step in document.list("steps")? {
            self.read_step(step, reading, report)?;
        }
        self.timeline.add_scenario(std::mem::take(&mut reading.steps));
        if let Some(queues) = document.get("queues") {
            let config = scenario_config(queues, reading.directory, self.partition, report);
            self.configs.extend(config.map(|config| (report.origin(queues.line), config)));
        }
        document.only(&scenario::KEYS)
    }

    fn add_config(&mut self, all: Partitions, line: u32, report: &mut Report) {
        let config = choose(all, self.partition, line, report);
        self.configs.extend(config.map(|config| (report.origin(line), config)));
    }

    pub fn finish(
        mut self,
        overriding: Option<Config>,
        more_nodes: &[String],
        report: &mut Report,
    ) -> Workload {
        let settings = std::mem::take(&mut self.settings);
        if let Some((origin, all)) =
            settings.finish(&mut Judge::new(report, Some(Dialect::Longshore)))
        {
            report.file = origin.file;
            self.add_config(all, origin.line, report);
        }
        let config = only_config(overriding, self.configs, report);
        self.sls.finish(&mut self.timeline, report);
        for log in self.logs {
            log.finish(config.is_some(), &mut self.timeline, report);
        }
        flags::add_nodes(more_nodes, &mut self.timeline, report);
        self.histories.into_iter().for_each(|history| history.finish(&mut self.timeline, report));
        self.objects.finish(&mut self.timeline, report);
        Workload::new(config, self.timeline.topology.take(), self.timeline.into_steps())
    }
}

impl Reading<'_> {
    /// Says once for each file that it, or a document in it, is not an input.
    fn unused(&self, problem: Problem, report: &mut Report) {
        let topic = format!("unused {}", report.file);
        match self.incidental {
            true => report.warn_once(&topic, problem.within("skipped")),
            false => report.error_once(&topic, problem),
        }
    }
}

fn kind_of_item<'n>(item: &'n Node, list_kind: &'n str) -> Parsed<Option<&'n str>> {
    item.entries()?;
    let stated = [item.text_at("kind")?, list_kind.strip_suffix("List").unwrap_or("")];
    Ok(stated.into_iter().find(|kind| !kind.is_empty()).or(Manifests::apparent_kind(item)))
}
