//! Files that version 0.1.0 wrote still open whole. They are never written again.

use std::fs;

use crate::sandbox::{Sandbox, shader};

fn with_stored(names: &[&str]) -> Sandbox {
    let read = |name| fs::read(format!("{}/tests/cli/stored/{name}", env!("CARGO_MANIFEST_DIR"))).unwrap();
    names.iter().fold(Sandbox::new(), |sandbox, name| sandbox.with(name, &read(name)))
}

#[test]
fn code_objects_are_listed_and_timed() {
    for gpu in ["gfx1030", "gfx1100", "gfx1201"] {
        let names = ["saxpy", "tinted", "flat"].map(|name| format!("{name}.{gpu}.elf"));
        let sandbox = with_stored(&names.each_ref().map(String::as_str));
        for (name, kind) in names.iter().zip(["workgroup", "vertex shader", "fragment shader"]) {
            let listing = sandbox.wavesmith(&format!("disasm {name}"), 0).stdout;
            assert!([gpu, kind, "s_endpgm"].iter().all(|part| listing.contains(part)), "{listing}");
        }
        assert!(sandbox.wavesmith(&format!("bench {}", names[0]), 0).stdout.contains("cycles"));
    }
}

#[test]
fn tables_keep_their_rows_and_compare_with_new_ones() {
    let sandbox = with_stored(&["table.csv", "table.json"]).with("saxpy.comp.spv", &shader("saxpy"));
    sandbox.wavesmith("compile saxpy.comp.spv --stats new.csv", 0);
    for table in ["table.csv", "table.json"] {
        sandbox.wavesmith(&format!("join {table} -o joined.json"), 0);
        let rows = sandbox.rows("joined.json");
        assert_eq!(rows.iter().map(|row| row["instructions"].as_u64()).collect::<Vec<_>>(), [Some(5), Some(16)]);
        assert_eq!(rows[1]["code_hash"], "0x5e42b9811c2a72be");
        assert!(sandbox.wavesmith(&format!("diff {table} new.csv"), 0).stdout.starts_with("1 shader"));
    }
}
