//! Sequences of calls, with proposals committed late, twice and out of order, against a sequential
//! model that predicts each answer and all the books.
#![no_main]

mod calls;
mod model;
mod pair;
mod script;
mod specs;

libfuzzer_sys::fuzz_target!(|script: &[u8]| {
    let mut pair = pair::Pair::new();
    for call in script::calls(script) {
        pair.call(call);
        pair.check();
    }
    pair.schedule();
    (0..pair.nodes.len()).for_each(|node| pair.remove_node(node));
    (0..pair.apps.len()).for_each(|app| pair.remove_app(app));
    pair.check();
    pair.check_round_books();
    assert!(pair.is_audited_empty());
});
