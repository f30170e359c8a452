//! The packing experiment.

use std::num::NonZeroU32;

use longshore_bench::pack;
use longshore_engine::NodePolicy;

#[test]
fn a_list_is_topped_up_and_what_does_not_fit_is_dropped() {
    let directory = tempfile::tempdir().unwrap();
    let write = |file: &str, text: String| std::fs::write(directory.path().join(file), text);
    let nodes = "sn,cpu_milli,memory_mib,gpu,model\na,64000,1024,8,T4\nb,64000,1024,2,T4\n";
    write("openb_node_list_gpu_node.csv", nodes.into()).unwrap();
    for (list, share) in [("default", 600), ("gpuspec33", 400), ("multigpu50", 1000)] {
        let pods = format!("name,cpu_milli,memory_mib,num_gpu,gpu_milli\np,1000,1,1,{share}\n");
        write(&format!("openb_pod_list_{list}.csv"), pods).unwrap();
    }
    let rows = pack::run(directory.path(), &[NodePolicy::Defrag], NonZeroU32::MIN).unwrap();
    assert_eq!(Vec::from_iter(rows.iter().map(|row| row.allocated)), [0.6, 0.8, 1.0]);
}

#[test]
#[ignore = "needs LONGSHORE_DATA"]
fn defrag_allocates_more_of_openb_than_fgd_on_every_list() {
    let directory = pack::default_directory().unwrap();
    let rows = pack::run(&directory, &[NodePolicy::Defrag], pack::SEEDS).unwrap();
    let published = [("default", 0.9539), ("gpuspec33", 0.9455), ("multigpu50", 0.9718)];
    assert_eq!(rows.len(), published.len());
    for (row, (list, fgd)) in rows.iter().zip(published) {
        assert!(row.list == list && row.allocated > fgd, "{row:?}");
    }
}
