//! Setting `PROOFHOUSE_REPIN` writes the header anew.

#[test]
fn the_header_is_the_one_that_the_source_gives() {
    let builder = cbindgen::Builder::new().with_config(cbindgen::Config::from_file("cbindgen.toml").unwrap());
    let mut header = Vec::new();
    builder.with_src("src/lib.rs").generate().unwrap().write(&mut header);
    if std::env::var_os("PROOFHOUSE_REPIN").is_some() {
        std::fs::write("proofhouse.h", &header).unwrap();
    }
    assert_eq!(std::fs::read_to_string("proofhouse.h").unwrap(), String::from_utf8(header).unwrap());
}
