//! The cluster in an engine, read with the calls that `serve` makes. `serve` shows only the node
//! that it chooses, but an engine can be asked about each.

use longshore_engine::{AskHandle, Engine};
use longshore_formats::read_config_maps;
use longshore_objects::{Held, ObjectKind, PodContext, PodReader, read_node};

use super::Nodes;
use crate::support::*;

pub struct Books {
    engine: Engine,
    context: PodContext,
    reader: PodReader,
    nodes: Nodes,
}

impl Books {
    pub fn read(cluster: &Cluster) -> Self {
        let engine = Engine::builder(read_config_maps(&[]).config.unwrap()).held().build().unwrap();
        let (context, reader, nodes) = Default::default();
        let mut books = Self { engine, context, reader, nodes };
        for kind in ObjectKind::ALL.into_iter().filter(|kind| !kind.is_optional()) {
            let root = if kind.api_version() == "v1" { "api" } else { "apis" };
            for object in
                cluster.api.list(&format!("/{root}/{}/{}", kind.api_version(), kind.plural()))
            {
                assert_eq!(books.context.set(kind, &object.to_string()), Ok(Vec::new()));
            }
        }
        let residents =
            cluster.api.list("/api/v1/pods").into_iter().map(Pod).filter(Pod::holds_room);
        let residents = Vec::from_iter(residents.map(|pod| books.parse(&pod)));
        // A node's volume limits depend on what its pods have mounted.
        let tasks = Vec::from_iter(residents.iter().map(|pod| books.context.foreign(pod)));
        for node in cluster.api.list("/api/v1/nodes") {
            let mut node = read_node(&node.to_string()).unwrap();
            node = books.context.complete_node(node);
            books.nodes.insert(node.name.to_string());
            books.engine.add_node(node).unwrap();
        }
        for (pod, task) in residents.iter().zip(tasks) {
            if pod.scheduler_name == "longshore" {
                books.submit(pod).unwrap();
            } else {
                let node = books.engine.node(pod.node.as_ref().unwrap()).unwrap();
                books.engine.set_foreign(&node, &pod.uid, task).unwrap();
            }
        }
        books
    }

    pub fn nodes_for(&mut self, pod: &Pod) -> Nodes {
        let pod = self.parse(pod);
        let Ok(ask) = self.submit(&pod) else { return Nodes::new() };
        let snapshot = self.engine.snapshot();
        let fitting = self.nodes.iter().filter(|node| snapshot.propose_on(&ask, node).is_some());
        let nodes = fitting.cloned().collect();
        self.engine.remove_ask(&ask);
        nodes
    }

    fn parse(&mut self, pod: &Pod) -> longshore_objects::Pod {
        let (pod, warnings) = self.reader.read(&pod.0.to_string()).unwrap();
        assert_eq!(warnings, []);
        pod
    }

    fn submit(&mut self, pod: &longshore_objects::Pod) -> Result<AskHandle, Held> {
        let (ask, app) = (self.context.ask(pod)?, self.context.app(pod));
        let app = self.engine.app(&app.id).or_else(|_| self.engine.add_app(app)).unwrap();
        Ok(self.engine.add_ask(&app, ask).unwrap())
    }
}
