use std::path::Path;
use std::sync::Arc;
use std::{fs, os, vec};

use super::{BINARY, Cluster, REPOSITORY, Scheduler, output_of};

/// The shell blocks of a page of the manual, which a test runs in order.
pub struct Page<'a> {
    cluster: &'a Cluster,
    pub blocks: vec::IntoIter<String>,
    /// Stands for the other end of `kubectl port-forward`.
    pub scheduler: Option<Arc<Scheduler>>,
}

impl<'a> Page<'a> {
    pub fn open(cluster: &'a Cluster, name: &str) -> Self {
        let text = fs::read_to_string(format!("{REPOSITORY}/docs/{name}")).unwrap();
        let blocks = text.split("```sh\n").skip(1).map(|rest| rest.split("```").next().unwrap());
        let blocks =
            Vec::from_iter(blocks.filter(|it| !it.starts_with("docker")).map(String::from));
        // The files that the commands write stay out of the repository.
        fs::create_dir(cluster.path("work")).unwrap();
        os::unix::fs::symlink(format!("{REPOSITORY}/examples"), cluster.path("work/examples"))
            .unwrap();
        os::unix::fs::symlink(format!("{REPOSITORY}/drivers"), cluster.path("work/drivers"))
            .unwrap();
        Self { cluster, blocks: blocks.into_iter(), scheduler: None }
    }

    /// Runs the next block, which must hold `words`, and returns what it prints.
    #[track_caller]
    pub fn run(&mut self, words: &str) -> String {
        let mut block = self.blocks.next().expect("another block");
        assert!(block.contains(words), "the next block is {block}");
        if block.contains("127.0.0.1") {
            block = block.replace("http://127.0.0.1:9080", &self.scheduler.as_ref().unwrap().url());
        }
        let programs = Path::new(BINARY).parent().unwrap();
        let mut shell = self.cluster.command("bash");
        shell.current_dir(self.cluster.path("work")).env("no_proxy", "*");
        output_of(shell.args(["-ec", &format!("PATH=$0:$PATH\n{block}")]).arg(programs))
    }

    /// Runs `serve` in the place of the pods that the Deployment `name` has made.
    pub fn deploy(&mut self, name: &str, overlay: &str) -> Arc<Scheduler> {
        let flags = format!("--namespace yunikorn {}", self.cluster.deployed_flags(overlay));
        let flags = Vec::from_iter(flags.split_whitespace());
        let scheduler = self.cluster.serve_as(&self.cluster.server(), name, &flags);
        scheduler.await_ready();
        self.scheduler.insert(scheduler).clone()
    }
}
