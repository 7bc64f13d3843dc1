//! A config file that cannot be read.

use crate::support::tree;
use crate::terminal::stage::name_file;
use crate::writing::bench::Bench;

#[test]
fn a_config_that_cannot_be_read_refuses_every_write_and_no_read() {
    let mut bench = Bench::files().seeded();
    let text = "container: hermes\nmuose: true\n";
    name_file(&mut bench.sandbox, "STEWARD_CONFIG", "", text);
    let before = tree(&bench.beside("."));
    for write in [
        &["job", "pause", "a", "--yes"][..],
        &["notepad", "a", "set", "key", "value", "--yes"],
        &["provision", "--yes"],
        &["export", "exported"],
        &["record", "--once"],
    ] {
        bench.run(write).exits(1).says("muose");
    }
    assert!(tree(&bench.beside(".")) == before);
    bench.run(&["jobs"]).exits(0).says("passed over");
}
